#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "server/traffic.hpp"

namespace weir::server::admin {

/// Each policy's requests in each recent second. The empty name stands for all policies. Thread-safe.
class History {
 public:
  static constexpr std::int64_t kept_seconds = 900;

  /// What `stats` has gained is spread over the seconds since the last call.
  void record(const EngineStats& stats, std::int64_t second);

  /// How many seconds have ended.
  [[nodiscard]] std::int64_t seconds() const;
  /// In the seconds from `begin` up to `end`, as far as they are kept.
  [[nodiscard]] Traffic sum(std::string_view policy, std::int64_t begin, std::int64_t end) const;

 private:
  struct Second {
    std::uint32_t allowed = 0;
    std::uint32_t refused = 0;
  };
  struct Track {
    Traffic total;
    std::vector<Second> ring;  ///< empty while all of it would be zero
    std::int64_t last_busy = 0;
    Traffic gain;
  };

  void advance(Track& track, std::int64_t second) const;

  mutable std::mutex mutex_;
  std::map<std::string, Track, std::less<>> tracks_;
  std::int64_t seconds_ = 0;
};

}  // namespace weir::server::admin
