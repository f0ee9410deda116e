#pragma once

#include <array>
#include <memory>

#include "envoy/service.hpp"
#include "fuzz/setting.hpp"

namespace weir::fuzz {

/// The policies of rules(), and the imported domain `e`.
inline const envoy::Domains& domains() {
  static const envoy::Domains made = [] {
    const std::array files{envoy::ConfigFile{"e", R"(
domain: e
descriptors:
  - {key: k, rate_limit: {name: n, unit: day, requests_per_unit: 2}, descriptors: [{key: k, rate_limit: {unit: day}}]}
  - {key: k, value: "*a*", share_threshold: true, shadow_mode: true, rate_limit: {unit: week, requests_per_unit: 1}}
  - {key: q, quota_mode: true, metadata: {m: [1, {t: yes}]}, rate_limit: {unit: second, requests_per_unit: 1}}
  - {key: u, rate_limit: {unlimited: true, replaces: [name: n]}}
)"}};
    envoy::Domains all{.imported = std::make_shared<envoy::Config>(envoy::parse_config(files))};
    all.set_policies(rules().policies);
    return all;
  }();
  return made;
}

}  // namespace weir::fuzz
