#include "server/http/admin.hpp"

#include <utility>

#include "server/http/http_session.hpp"
#include "weir/metrics.hpp"

namespace weir::server::http {
namespace {

class AdminSession final : public HttpSession {
 public:
  AdminSession(Link& link, const Token* token, MetricSource metrics)
      : HttpSession(link, token), metrics_(std::move(metrics)) {}

 private:
  void handle(const Message& /*message*/, const Target& target) override {
    if (target.path != "/metrics") return reply_not_found(target, "; this is the admin listener, try /metrics");
    if (!expect_get()) return;
    reply({Status::ok, prometheus_content_type, metrics_()});
  }

  MetricSource metrics_;
};

}  // namespace

SessionFactory admin_sessions(MetricSource metrics, const Token* token) {
  return [source = std::move(metrics), token](Link& link) {
    return std::make_unique<AdminSession>(link, token, source);
  };
}

}  // namespace weir::server::http
