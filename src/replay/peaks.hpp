#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

#include "replay/key_tables.hpp"

namespace weir::replay {

/// With fewer, there is no telling an outlier from the busiest of the usual clients.
inline constexpr std::int64_t clients_to_tell_outliers = 20;

/// A rate for each client.
struct Proposal {
  std::int64_t count;
  std::chrono::seconds period;
  std::int64_t usual_peak;
  std::int64_t clients_within;  ///< that peak, among Peaks::clients()
};

/// Learns how much each client asks for in its busiest second, minute and hour.
class Peaks {
 public:
  /// Times must not go back.
  void add(KeyHash client, Time at, std::int64_t cost);

  [[nodiscard]] bool empty() const { return clients_.count() == 0; }
  /// All of them, or a sample if they are very many.
  [[nodiscard]] std::int64_t clients() const { return static_cast<std::int64_t>(clients_.followed().size()); }
  /// Shortest period first. Each can refuse something that the others would not.
  [[nodiscard]] std::vector<Proposal> proposals() const;

 private:
  static constexpr std::array<std::int64_t, 3> periods{1, 60, 3600};

  struct Window {
    std::int64_t number = 0;
    std::int64_t used = 0;
    std::int64_t peak = 0;
  };
  using Client = std::array<Window, periods.size()>;

  [[nodiscard]] Proposal proposal_for(std::size_t period) const;

  KeySample<Client> clients_;
  Time first_ = Time::max();
  Time last_{};
};

}  // namespace weir::replay
