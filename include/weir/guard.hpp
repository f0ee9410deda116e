#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/engine.hpp"

namespace weir {

namespace detail {

/// Refuses at once, but sits out a leaky bucket's delay.
inline Wait no_queueing() {
  Wait wait(Duration::zero());
  wait.includes_delay = false;
  return wait;
}

struct GuardTarget {
  std::shared_ptr<Engine> engine;
  std::string policy;
  Wait wait = no_queueing();
  bool own_engine = false;
  std::function<bool(const std::exception&)> is_failure{};
};

/// An engine of the guard's own, whose limits are counted per "key" if the guard gives one.
GuardTarget own_target(const std::vector<Algorithm>& algorithms,
                       const std::optional<Breaker>& breaker = std::nullopt);

/// Ends the permit as failed. A store that is away must not take the place of the call's own result.
void report_failure(Permit& permit);
/// Within a handler: does so, unless the target holds that the exception is no failure.
void report_thrown(Permit& permit, const GuardTarget& target);

template <class Read>
struct GuardAttribute {
  std::string name;
  Read read;
};

struct NoFallback {};
struct NoJudge {};

template <class Value>
auto as_text(Value&& value) {
  if constexpr (std::is_integral_v<std::remove_cvref_t<Value>>) {
    return std::to_string(value);
  } else {
    return std::string(std::forward<Value>(value));
  }
}

}  // namespace detail

/// A callable that runs only within its limits, and holds its slots until it returns or throws.
/// To a breaker or an adaptive limit, it reports a return as `ok` and an exception as `failed`. A refused call
/// throws TooFast, Busy, BreakerOpen or Refused, unless there is a fallback. Copies share their limits.
template <class Function, class Fallback = detail::NoFallback, class Judge = detail::NoJudge, class... Reads>
class Guard {
 public:
  using Readers = std::tuple<detail::GuardAttribute<Reads>...>;

  Guard(Function function, detail::GuardTarget target, Fallback fallback = {}, Judge judge = {},
        Readers readers = {})
      : function_(std::move(function)),
        target_(std::move(target)),
        fallback_(std::move(fallback)),
        judge_(std::move(judge)),
        readers_(std::move(readers)) {}

  /// Waits at most this long, in the queue and for a leaky bucket's delay together, before it refuses.
  Guard wait(Duration at_most) && {
    target_.wait = at_most;
    return std::move(*this);
  }

  /// Takes an attribute from the call's arguments. `read` returns text or an integer.
  template <class Read>
  Guard<Function, Fallback, Judge, Reads..., Read> attr(std::string name, Read read) && {
    if (target_.own_engine && name != "key")
      throw InvalidRule("a guard made from algorithms takes key(), not attr()");
    std::tuple added{detail::GuardAttribute<Read>{std::move(name), std::move(read)}};
    return {std::move(function_), std::move(target_), std::move(fallback_), std::move(judge_),
            std::tuple_cat(std::move(readers_), std::move(added))};
  }

  /// For a guard made from algorithms: counts them all separately for each key.
  template <class Read>
  auto key(Read read) && {
    return std::move(*this).attr("key", std::move(read));
  }

  /// Called in place of a refused call, with the Decision and, if it takes them, the arguments.
  template <class Other>
  Guard<Function, Other, Judge, Reads...> fallback(Other other) && {
    return {std::move(function_), std::move(target_), std::move(other), std::move(judge_), std::move(readers_)};
  }

  /// A result for which `is_failure` is true is reported as failed. It is still returned.
  template <class Other>
  Guard<Function, Fallback, Other, Reads...> failed_if(Other is_failure) && {
    return {std::move(function_), std::move(target_), std::move(fallback_), std::move(is_failure),
            std::move(readers_)};
  }

  /// A std::exception for which `is_failure` is false is reported as ok. It is still thrown.
  Guard failed_if_thrown(std::function<bool(const std::exception&)> is_failure) && {
    target_.is_failure = std::move(is_failure);
    return std::move(*this);
  }

  template <class... Args>
  std::invoke_result_t<Function&, Args...> operator()(Args&&... args) const {
    Permit permit = admit(std::index_sequence_for<Reads...>{}, std::as_const(args)...);
    if (permit) return run(permit, std::forward<Args>(args)...);
    if constexpr (std::is_same_v<Fallback, detail::NoFallback>) {
      Refused::raise(permit);
    } else if constexpr (std::is_invocable_v<Fallback&, const Decision&, Args...>) {
      return std::invoke(fallback_, static_cast<const Decision&>(permit), std::forward<Args>(args)...);
    } else {
      return std::invoke(fallback_, static_cast<const Decision&>(permit));
    }
  }

 private:
  template <class... Args>
  std::invoke_result_t<Function&, Args...> run(Permit& permit, Args&&... args) const {
    using Result = std::invoke_result_t<Function&, Args...>;
    try {
      if constexpr (std::is_same_v<Judge, detail::NoJudge>) {
        return std::invoke(function_, std::forward<Args>(args)...);
      } else {
        std::remove_const_t<Result> result = std::invoke(function_, std::forward<Args>(args)...);
        if (std::invoke(judge_, std::as_const(result))) detail::report_failure(permit);
        return std::forward<Result>(result);
      }
    } catch (...) {
      detail::report_thrown(permit, target_);
      throw;
    }
  }

  template <std::size_t... Index, class... Args>
  Permit admit(std::index_sequence<Index...> /*readers*/, [[maybe_unused]] const Args&... args) const {
    [[maybe_unused]] const std::tuple values{
        detail::as_text(std::invoke(std::get<Index>(readers_).read, args...))...};
    Request request;
    request.policy = target_.policy;
    (request.attrs.emplace_back(std::get<Index>(readers_).name, std::get<Index>(values)), ...);
    return target_.engine->acquire(request, target_.wait);
  }

  mutable Function function_;
  detail::GuardTarget target_;
  mutable Fallback fallback_;
  mutable Judge judge_;
  Readers readers_;
};

/// `auto encode = weir::guard(transcode, weir::token_bucket(10, 1s), weir::concurrency(8));`
template <class Function, std::same_as<Algorithm>... More>
Guard<Function> guard(Function function, const Algorithm& first, const More&... more) {
  return {std::move(function), detail::own_target({first, more...})};
}

/// `auto pay = weir::guard(call_bank, weir::Breaker{}, weir::concurrency(8));`
template <class Function, std::same_as<Algorithm>... More>
Guard<Function> guard(Function function, const Breaker& breaker, const More&... algorithms) {
  return {std::move(function), detail::own_target({algorithms...}, breaker)};
}

/// Guards by a policy of `engine`, which must outlive the guard.
template <class Function>
Guard<Function> guard(Function function, Engine& engine, std::string policy) {
  return {std::move(function), {std::shared_ptr<Engine>(std::shared_ptr<void>{}, &engine), std::move(policy)}};
}

}  // namespace weir
