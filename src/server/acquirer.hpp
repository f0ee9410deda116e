#pragma once

#include <exception>
#include <optional>

#include "engine/timer.hpp"
#include "server/job.hpp"
#include "server/session.hpp"
#include "server/unsent_tickets.hpp"
#include "weir/engine.hpp"

namespace weir::server {

/// An acquire that awaits the store, and then perhaps a place in a queue or the end of a delay.
///
/// Its first try is not left to Engine::async_decide, because a client that has closed its sending half is answered
/// if it need not queue, and is taken to have left if it must.
class Acquirer {
 public:
  using Stage = Job::Stage;

  static Later<Permit> try_first(Engine& engine, const Request& request, Duration wait) {
    return engine.async_first_try(request, wait);
  }
  /// Whether this answer to a first try is the last.
  static bool is_final(const Decision& decision, Duration wait);

  Acquirer(Link& link, UnsentTickets& unsent, Engine& engine, const Request& request, Duration wait,
           Later<Permit> first_try);
  Acquirer(const Acquirer&) = delete;
  Acquirer& operator=(const Acquirer&) = delete;
  ~Acquirer();

  [[nodiscard]] Stage stage() const { return stage_; }
  /// Called once, when it is done. The ticket goes to `unsent`. Throws what the call failed with.
  Decision take();

 private:
  void take_first_try();
  void queue();
  void sit_out(Duration delay);
  void finish();

  Link* link_;
  UnsentTickets* unsent_;
  Duration wait_;
  bool has_id_;
  Stage stage_ = Stage::asking;
  Permit permit_;
  std::exception_ptr error_;

  Later<Permit> first_try_;
  std::optional<Acquisition> second_try_;
  Pending pending_;
  detail::Timer delay_;
};

}  // namespace weir::server
