#pragma once

#include <string>

#include "server/backlog.hpp"
#include "server/resp/client.hpp"
#include "server/resp/throttle.hpp"
#include "server/session.hpp"
#include "server/unsent_tickets.hpp"
#include "weir/engine.hpp"
#include "wire/call.hpp"

namespace weir::server::resp {

/// Puts one connection's commands to the engine, and keeps the replies in order.
class Service {
 public:
  Service(Link& link, Engine& engine, const Client& client)
      : link_(&link), engine_(&engine), client_(&client), unsent_(engine) {}

  // These reply, leave a job in the backlog, or throw. Those that return false have done nothing, because earlier
  // commands must be answered first.
  void throttle(Words words);
  bool call(wire::Op op, Words words);
  bool forget(Words keys);

  /// Where a reply that is ready goes.
  std::string& output() { return behind() ? backlog_.tail() : link_->output(); }
  Writer out() { return {output(), client_->version()}; }
  void write_ready() { backlog_.write_ready(link_->output()); }

  [[nodiscard]] bool behind() const { return !backlog_.empty(); }
  [[nodiscard]] Backlog& backlog() { return backlog_; }
  [[nodiscard]] auto& unsent() const { return unsent_; }
  void mark_sent() { unsent_.mark_sent(); }

 private:
  void perform(const wire::Call& call, bool alone);
  void acquire(const wire::Call& call, bool alone);
  template <class Value, class Write>
  void await(Later<Value>&& later, Write write, bool alone);
  template <class Source, class Write, class... Arguments>
  void defer(Write write, bool alone, Arguments&&... arguments);

  Link* link_;
  Engine* engine_;
  const Client* client_;
  ThrottleReader throttles_;
  UnsentTickets unsent_;
  Backlog backlog_;
};

}  // namespace weir::server::resp
