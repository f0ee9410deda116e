#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir::server::alerts {

enum class Kind : std::uint8_t { refusals, store_down, breaker_open, high_load };

inline constexpr auto kind_names =
    std::to_array<std::string_view>({"refusals", "store_down", "breaker_open", "high_load"});

struct Alert {
  Kind kind;
  std::string policy;   ///< empty for an alert about the whole node
  std::string summary;  ///< a sentence on what started it
  std::chrono::system_clock::time_point started;

  [[nodiscard]] std::string_view name() const { return kind_names[static_cast<std::size_t>(kind)]; }
};

/// An alert has started or ended.
struct Change {
  Alert alert;
  bool firing;
  std::chrono::system_clock::time_point at;

  /// A sentence for people.
  [[nodiscard]] std::string text() const;
  /// What a webhook is sent. `node` names this server.
  [[nodiscard]] std::string json(std::string_view node) const;
};

}  // namespace weir::server::alerts
