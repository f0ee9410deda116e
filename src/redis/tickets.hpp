#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "redis/dispatch.hpp"
#include "redis/issued.hpp"
#include "weir/later.hpp"

namespace weir::redis {

class Node;

/// Releases and renews tickets, whichever node gave them. A ticket's record names its keys, so that is read first
/// unless this node knows them. Thread-safe.
class Tickets {
 public:
  explicit Tickets(Node& node) : node_(node) {}

  Later<bool> release(Ticket ticket, const Settlement& settlement);
  Later<bool> renew(Ticket ticket);
  /// Redis has taken a release or a renewal of a ticket that this node may have given.
  void hear(const Notice& notice);

  /// Files some of the tickets that Redis is behind on.
  void catch_up(const std::vector<bool>& reachable);

  Issued issued;

 private:
  /// One release or renewal on its way.
  struct Errand : detail::Promise {
    Errand(const Notice& from, KeyName its_record)
        : text(from.text()), notice(Notice::from(text)), record(std::move(its_record)) {}

    std::string text;
    Notice notice;  ///< views `text`
    KeyName record;
    /// Set if this node has answered alone, so that now it only has to reach Redis.
    std::shared_ptr<const Issued::Entry> ended;
    Holdings holdings{};
  };
  using Running = std::shared_ptr<Errand>;

  Running start(const Notice& notice, std::shared_ptr<const Issued::Entry> ended = nullptr);
  void read_record(const KeyName& record, std::function<void(const Read&, Fate)> then);
  /// `holdings` may throw.
  void carry_out(const Running& errand, const std::function<Holdings()>& holdings);
  void do_without_record(Errand& errand);
  void release_in_redis(const Running& errand);
  void renew_in_redis(const Running& errand);
  void pass_on(const Errand& errand, const std::shared_ptr<Join>& join);

  void do_without_redis(Errand& errand, Fate fate);
  /// False if this node does not know the ticket.
  bool apply_alone(const Notice& notice, bool may_have_run);
  bool apply_to_own_store(const Notice& notice);
  void release_later(const Notice& notice, std::shared_ptr<const Issued::Entry> ended);
  void note_no_record(const Notice& notice, const Issued::Entry& ended);
  void file(const Issued::Entry& entry, bool has_record);
  void note_filed(const Issued::Entry& entry, bool done);

  Node& node_;
};

}  // namespace weir::redis
