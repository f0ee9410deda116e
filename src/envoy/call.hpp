#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "engine/owned_request.hpp"
#include "engine/timer.hpp"
#include "envoy/descriptors.hpp"
#include "envoy/service.hpp"

namespace weir::envoy {

/// A query for a policy that cannot be served this way, whatever it brings.
class NeedsRelease : public BadRequest {
 public:
  using BadRequest::BadRequest;
};

/// One ShouldRateLimit, from query to answer, on the scheduler's thread. Once done it can be started again.
class Call {
 public:
  enum class Stage : std::uint8_t {
    asking,   ///< the store
    delayed,  ///< by a leaky bucket
    done
  };

  /// `on_change` is told when the stage changes after start() has returned. It must not destroy the call.
  Call(const Service& service, Scheduler& scheduler, std::function<void()> on_change);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// A leaky bucket refuses what it would delay by more than `max_delay`. Throws weir::Error.
  void start(const Query& query, Duration max_delay);
  [[nodiscard]] Stage stage() const { return stage_; }
  /// When it is done. Throws what it failed with.
  [[nodiscard]] const Answer& answer() const;

 private:
  void ask_policy(const Query& query, const PolicyOutline& policy, Duration max_delay);
  void put_to_policy(const Query& query, const PolicyOutline& policy, Duration max_delay);
  void refuse(const Error& cause);
  void take_statement(Statement statement);
  void take_permit(Permit permit);
  void take_look(Decision decision);
  void take_receipt(Decision receipt);
  void report(const Decision& decision);

  /// Keeps `later` in `slot` until it is ready, and then gives its value to `next`.
  template <class Value>
  void await(Later<Value>& slot, Later<Value> later, void (Call::*next)(Value));

  const Service* service_;
  Scheduler* scheduler_;
  std::function<void()> on_change_;
  Stage stage_ = Stage::done;
  Answer answer_;
  std::exception_ptr error_;

  DescriptorItems descriptors_;
  Later<Statement> statement_;

  std::unique_ptr<detail::OwnedRequest> usage_;  ///< to record even if it is refused
  Later<Permit> permit_;
  Later<Decision> decision_;
  detail::Timer delay_;
};

}  // namespace weir::envoy
