#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "replay/input/recording.hpp"
#include "weir/rules.hpp"
#include "wire/call.hpp"

namespace weir::replay {

/// Turns a recording's events into calls on the engine.
class Caller {
 public:
  virtual ~Caller() = default;

  /// It lasts until the next call, and as long as the event. Null for a request that no route limits. Its `wait`
  /// is what a route would allow. Throws BadRequest.
  virtual const wire::Call* call_for(const Event& event) = 0;

  /// The rules' policies as far as this recording can try them, and those alone that it can reach.
  [[nodiscard]] const std::vector<Policy>& policies() const { return policies_; }
  /// What the recording cannot tell.
  [[nodiscard]] virtual std::vector<std::string> notes() const { return notes_; }

 protected:
  std::vector<Policy> policies_;
  std::vector<std::string> notes_;
};

/// Asks the recording for the columns that the rules need. `policy` is for requests that name none, in place of the
/// routes or the only policy. The rules must outlive the caller. Throws BadRequest or Unusable.
std::unique_ptr<Caller> make_caller(const Rules& rules, std::string_view policy, Recording& recording);

/// For rows with a target. See make_caller().
std::unique_ptr<Caller> make_routing_caller(const Rules& rules, Recording& recording);

}  // namespace weir::replay
