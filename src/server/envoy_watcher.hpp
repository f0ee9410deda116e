#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "envoy/config_files.hpp"
#include "envoy/service.hpp"
#include "server/changes.hpp"

namespace weir::server {

/// Keeps the domains of Envoy's service those of --envoy-config and of the rules.
class EnvoyWatcher {
 public:
  /// `path` may be empty. Throws InvalidRule.
  EnvoyWatcher(std::filesystem::path path, const std::vector<Policy>& policies);

  [[nodiscard]] const envoy::Domains& domains() const { return domains_; }

  /// True if the domains changed. Bad files are logged, and the old domains stay.
  bool poll(bool urgent);
  void set_policies(const std::vector<Policy>& policies);

  [[nodiscard]] std::uint64_t reloads() const { return reloads_; }
  [[nodiscard]] std::uint64_t failed_reloads() const { return failed_reloads_; }

 private:
  void load();

  std::filesystem::path path_;
  Changes<envoy::ConfigFiles> changes_;
  envoy::Domains domains_;
  std::atomic<std::uint64_t> reloads_ = 0;
  std::atomic<std::uint64_t> failed_reloads_ = 0;
};

}  // namespace weir::server
