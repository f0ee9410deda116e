#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "envoy/config.hpp"

namespace weir::envoy {

/// What --envoy-config names, as it is at one time.
struct ConfigFiles {
  /// Reads a file, or the YAML files in and below a folder. A failure is kept for parse() to throw.
  static ConfigFiles read(const std::filesystem::path& path);

  /// Throws InvalidRule.
  [[nodiscard]] Config parse() const;

  bool operator==(const ConfigFiles&) const = default;

  std::vector<ConfigFile> files;
  std::vector<std::string> skipped;
  std::string error;
};

}  // namespace weir::envoy
