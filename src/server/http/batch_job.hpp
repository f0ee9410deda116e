#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <string>

#include "engine/owned_request.hpp"
#include "server/http/answers.hpp"
#include "server/http/job.hpp"
#include "server/session.hpp"
#include "weir/engine.hpp"

namespace weir::server::http {

/// The acquires of one /v1/batch. They go to the store together, and their answers are written in order.
class BatchJob final : public Job {
 public:
  /// Many more would keep Redis busy past its timeout, which looks like an outage.
  static constexpr std::size_t most_at_once = 500;

  /// `size` is how many items are to come.
  BatchJob(Link& link, UnsentTickets& unsent, Engine& engine, std::size_t size);

  void add(const Request& request);
  /// Call it after the last add().
  void collect();

  [[nodiscard]] Stage stage() const override { return sent_.empty() ? Stage::done : Stage::asking; }
  Response answer() override;

 private:
  struct Item {
    Later<Permit> permit;
    std::exception_ptr error;
    bool has_id = false;
  };

  void send(const Request& request);
  void write_item(Item& ready);
  void write_item(const std::exception& error);
  void write_item(Permit& permit, bool has_id);
  std::string& begin_item();

  Link* link_;
  UnsentTickets* unsent_;
  Engine* engine_;
  UnsentTickets tickets_;  ///< those in body_
  std::string body_ = "[";
  std::deque<Item> sent_;  ///< from the first that is unanswered
  std::deque<detail::OwnedRequest> held_back_;
};

}  // namespace weir::server::http
