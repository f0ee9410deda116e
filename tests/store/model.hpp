#pragma once

// A naive account of what the limits mean, to hold the engine against. It remembers every charge, and knows only
// whether a cost passes at a time: what remains and how long to wait are found by searching.

#include <map>
#include <memory>
#include <utility>

#include "store/scenario.hpp"

namespace weir::testing {

/// One key of one limit. Times are microseconds since the epoch.
class Meter {
 public:
  virtual ~Meter() = default;

  [[nodiscard]] virtual bool passes(std::int64_t time, std::int64_t cost) const = 0;
  [[nodiscard]] virtual std::int64_t delay(std::int64_t /*time*/) const { return 0; }
  /// Returns the number by which refund() knows this charge.
  std::size_t charge(std::int64_t time, std::int64_t cost);
  virtual void refund(std::int64_t /*time*/, std::size_t number, std::int64_t amount) {
    charges[number].cost -= amount;
  }

  struct Charge {
    std::int64_t time;
    std::int64_t cost;
    std::int64_t end = 0;  ///< of its window, entry or lease
  };
  std::vector<Charge> charges;

 private:
  virtual void record(Charge& /*charge*/) {}
};

std::shared_ptr<Meter> make_meter(const Algorithm& algorithm);

class Model {
 public:
  explicit Model(std::vector<Limit> limits) : limits_(std::move(limits)) {}
  /// Events come in order of time.
  Answer apply(const Event& event);

 private:
  struct Key {
    std::shared_ptr<Meter> meter;
    std::int64_t paused_until = 0;
  };
  struct Part {
    std::shared_ptr<Meter> meter;
    std::size_t charge;
    std::int64_t estimate;
  };
  struct Grant {
    std::string user;
    std::optional<Duration> hold;
    std::vector<Part> parts{};  ///< one for each limit
    std::int64_t end = 0;
  };

  Key& key(std::size_t limit, const std::string& user);
  [[nodiscard]] bool has_slots(std::size_t limit) const;
  Answer standing(std::size_t limit, const Event& event);
  Answer verdict(std::size_t limit, const Event& event, Duration& longest_wait);
  Answer decide(const Event& event);
  void start_leases(Grant& grant, std::int64_t time);
  bool release(const Event& event);
  bool renew(const Event& event);
  bool reset_or_pause(const Event& event);

  std::vector<Limit> limits_;
  std::map<std::pair<std::size_t, std::string>, Key> keys_;
  std::map<std::size_t, Grant> grants_;
  std::size_t events_ = 0;
};

}  // namespace weir::testing
