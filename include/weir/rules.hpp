#pragma once

// weir::rules: policies from a YAML file.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/algorithm.hpp"
#include "weir/error.hpp"
#include "weir/policy.hpp"
#include "weir/store.hpp"

namespace weir {

struct Rules {
  std::vector<Policy> policies;
  MemoryOptions memory;
};

/// Throws InvalidRule, whose message begins "FILE:LINE: " where there is a line to blame.
Rules load_rules(const std::filesystem::path& file);
/// `origin` stands for the file in messages.
Rules parse_rules(std::string_view yaml, std::string_view origin = "rules");

/// An IANA zone such as "Asia/Shanghai". Throws InvalidRule.
std::shared_ptr<const TimeZone> time_zone(std::string_view name);

}  // namespace weir
