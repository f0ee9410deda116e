#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/changes.hpp"
#include "server/live_routes.hpp"
#include "weir/engine.hpp"
#include "weir/rules.hpp"

namespace weir::server {

/// Keeps an engine's policies those of a file. It compares content, so it does not matter how the file is replaced.
class RulesWatcher {
 public:
  static constexpr std::chrono::milliseconds poll_period{500};

  /// With an empty `file` there are no rules. `store_flag` is what --store gave, if anything. Throws InvalidRule.
  RulesWatcher(std::filesystem::path file, std::string store_flag);

  [[nodiscard]] const Rules& first_rules() const { return first_; }
  [[nodiscard]] const LiveRoutes& routes() const { return routes_; }

  [[nodiscard]] const std::vector<Policy>& policies() const { return current_->policies; }

  /// Reloads a changed file, or any if it is `urgent`. True if that took effect. Bad rules are logged, and the old
  /// ones stay.
  bool poll(Engine& engine, bool urgent);
  /// The same for text that has just been saved, or that is to stand in for the file until that changes.
  bool impose(const std::string& text, Engine& engine);

  // These are thread-safe.

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] std::shared_ptr<const Rules> current() const;
  /// Of the rules in force. Each reload gives a new pointer.
  [[nodiscard]] std::shared_ptr<const std::string> text() const;
  /// Throws InvalidRule as a reload would fail.
  [[nodiscard]] Rules parse(std::string_view text) const;
  /// A line for each change that only a restart applies.
  [[nodiscard]] std::vector<std::string> restart_warnings(const Rules& rules) const;
  [[nodiscard]] bool last_reload_failed() const { return last_reload_failed_; }
  [[nodiscard]] std::uint64_t reloads() const { return reloads_; }
  [[nodiscard]] std::uint64_t failed_reloads() const { return failed_reloads_; }

 private:
  struct Reading {
    std::string text;
    std::string error;
    bool operator==(const Reading&) const = default;
  };

  [[nodiscard]] Reading read() const;
  bool apply(const Reading& reading, Engine& engine);

  std::filesystem::path file_;
  std::string store_flag_;
  Changes<Reading> changes_;
  Rules first_;
  std::shared_ptr<const Rules> current_ = std::make_shared<Rules>(first_);
  LiveRoutes routes_{first_};
  std::atomic<std::uint64_t> reloads_ = 0;
  std::atomic<std::uint64_t> failed_reloads_ = 0;
  std::atomic<bool> last_reload_failed_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const std::string> text_ = std::make_shared<std::string>(changes_.taken().text);
};

}  // namespace weir::server
