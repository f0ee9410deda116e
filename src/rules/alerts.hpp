#pragma once

// What `alerts:` says. Each default is what holds with no such key.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "text/web_url.hpp"
#include "weir/protection.hpp"

namespace weir::rules {

struct Alerts {
  struct Trigger {
    bool on = true;
    Duration after{};                                 ///< how long the trouble must last to start the alert
    Duration clear_after = std::chrono::seconds{30};  ///< how long it must be gone to end it
  };

  struct Refusals {
    Trigger trigger{};
    Portion above = percent(5);
    std::int64_t min_requests = 20;  ///< in the window
    Duration window = std::chrono::minutes{1};
    std::map<std::string, std::optional<Portion>, std::less<>> policies{};  ///< their own shares; none for off
  };

  struct HighLoad {
    Trigger trigger{.after = std::chrono::minutes{1}};
    Portion above = percent(90);
  };

  /// All of it is secret.
  struct Webhook {
    detail::WebUrl url;
    std::string token{};
    std::filesystem::path ca_file{};
  };

  Refusals refusals{};
  Trigger store_down{.after = std::chrono::seconds{2}};
  Trigger breaker_open{};
  HighLoad high_load{};
  bool log = true;
  std::optional<Webhook> webhook{};
};

}  // namespace weir::rules
