#pragma once

// The parts of a policy that learn from how its calls end. They outlast a reload, and are thread-safe.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/backend.hpp"
#include "engine/circuit.hpp"
#include "engine/estimators.hpp"
#include "weir/policy.hpp"

namespace weir::detail {

class LiveBreaker {
 public:
  explicit LiveBreaker(const Breaker& settings) : circuit_(settings) {}

  template <class Use>
  auto locked(Use use) {
    const std::lock_guard lock(mutex_);
    return use(circuit_);
  }

 private:
  std::mutex mutex_;
  Circuit circuit_;
};

/// Where an adaptive limit stands.
class Governor {
 public:
  Governor(const Limit& limit, const std::function<LoadMeter()>& new_meter, Micros now);

  /// Takes the limit's new settings. False if its own numbers have changed, so that it should start again.
  bool carry_on(const Limit& limit);
  /// A rate catches up here with the periods that have passed, so nothing has to run meanwhile.
  std::int64_t count(Micros now) {
    if (now >= next_step_.load(std::memory_order_relaxed)) follow_the_load(now);
    return count_.load(std::memory_order_relaxed);
  }

  /// When a rate's count may next change. Never for slots.
  [[nodiscard]] Micros next_step() const { return next_step_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool follows_latency() const { return gradient_.has_value(); }
  void note_start() { ++in_flight_; }
  void note_end(Micros now, Outcome outcome, Micros latency);
  void note_lost() { --in_flight_; }

 private:
  [[nodiscard]] Span span() const { return {settings_.floor, settings_.ceiling.value_or(written_.count())}; }
  void follow_the_load(Micros now);
  void follow_the_gradient();

  std::mutex mutex_;
  const Algorithm written_;
  Adaptive settings_;
  Reserve reserve_;
  LoadMeter meter_;
  std::optional<Gradient> gradient_;
  std::atomic<std::int64_t> count_;
  std::atomic<std::int64_t> in_flight_{0};
  std::atomic<Micros> next_step_{never};
};

struct Feedback {
  std::shared_ptr<LiveBreaker> breaker;
  std::vector<std::shared_ptr<Governor>> governors;  ///< for each of the policy's limits; mostly null
};

/// Follows one request from the breaker to its end.
class Trip final : public Witness {
 public:
  /// `limits` has a bit for each governor that is to hear of it.
  Trip(std::shared_ptr<const Feedback> feedback, std::uint32_t limits, Micros now, std::uint64_t probe)
      : feedback_(std::move(feedback)), limits_(limits), entered_(now), probe_(probe) {}
  Trip(const Trip&) = delete;
  Trip& operator=(const Trip&) = delete;
  ~Trip() override;

  void granted(Micros go_at) override;
  void ended(Micros now, const Settlement* settlement) override;

 private:
  enum class Stage : std::uint8_t { asking, running, over };

  template <class Use>
  void for_governors(Use use) const;

  std::shared_ptr<const Feedback> feedback_;
  std::uint32_t limits_;
  Stage stage_ = Stage::asking;
  Micros entered_;
  Micros go_at_ = 0;
  std::uint64_t probe_;
};

}  // namespace weir::detail
