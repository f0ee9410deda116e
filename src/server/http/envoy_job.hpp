#pragma once

#include <string>
#include <string_view>

#include "envoy/call.hpp"
#include "server/http/job.hpp"

namespace weir::server::http {

/// A request to /json: Envoy's ShouldRateLimit, as envoyproxy/ratelimit serves it over HTTP.
class EnvoyJob final : public Job {
 public:
  /// Throws weir::Error.
  EnvoyJob(Link& link, const envoy::Service& service, std::string_view body);

  [[nodiscard]] Stage stage() const override;
  Response answer() override;

 private:
  envoy::Call call_;
  std::string headers_;
  std::string body_;
};

}  // namespace weir::server::http
