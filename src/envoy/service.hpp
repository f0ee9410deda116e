#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "envoy/config.hpp"
#include "system/published.hpp"
#include "weir/engine.hpp"

namespace weir::envoy {

/// What the service must know of a policy before it asks the engine.
struct PolicyOutline {
  explicit PolicyOutline(const Policy& policy);

  std::vector<std::string> attributes;  ///< those that it counts by or matches on, sorted
  bool needs_release = false;
};

/// The domains at one time. A policy goes before an imported domain of the same name.
struct Domains {
  std::shared_ptr<const ByName<PolicyOutline>> policies = std::make_shared<ByName<PolicyOutline>>();
  std::shared_ptr<const Config> imported = std::make_shared<Config>();

  /// A warning for each imported domain that a policy hides.
  [[nodiscard]] std::vector<std::string> clashes() const;
  void set_policies(const std::vector<Policy>& all);
};

/// Envoy's rate limit service: an engine, and the domains that it answers for. Thread-safe.
class Service {
 public:
  /// `warn` is told, on any thread, why a query that could not be decided was refused.
  Service(Engine& engine, Domains domains, std::function<void(std::string_view)> warn = nullptr)
      : engine_(&engine), warn_(std::move(warn)) {
    publish(std::move(domains));
  }

  void publish(Domains domains) { domains_.publish(std::make_shared<Domains>(std::move(domains))); }
  /// The result lasts until this thread asks again.
  [[nodiscard]] const Domains& domains() const;
  [[nodiscard]] Engine& engine() const { return *engine_; }
  void warn(std::string_view cause) const {
    if (warn_) warn_(cause);
  }

 private:
  Engine* engine_;
  std::function<void(std::string_view)> warn_;
  detail::Published<Domains> domains_;
};

}  // namespace weir::envoy
