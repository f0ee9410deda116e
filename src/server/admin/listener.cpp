#include "server/admin/listener.hpp"

#include <memory>
#include <utility>

#include "server/http/http_session.hpp"
#include "server/log.hpp"
#include "web/files.hpp"
#include "weir/metrics.hpp"

namespace weir::server::admin {
namespace {

using http::Status;

constexpr std::string_view guard_headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cache-Control: no-store\r\n";

std::string_view type_of_file(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

http::Errands::Answer with_headers(Api::Answer answer) {
  const std::string_view type = answer.status == Status::ok ? "application/json" : "application/problem+json";
  return {answer.status, type, std::move(answer.json), guard_headers};
}

const std::filesystem::path& token_file(const ServeOptions& options) {
  return options.admin_token_file.empty() ? options.token_file : options.admin_token_file;
}

}  // namespace

class Listener::Session final : public http::HttpSession {
 public:
  Session(Link& link, Listener& listener) : HttpSession(link, &listener.token_), listener_(&listener) {}

 private:
  [[nodiscard]] bool is_open(const http::Message& message, const http::Target& target) const override {
    if (target.path != "/metrics") return !target.path.starts_with(api_prefix);
    const Door& door = listener_->door_;
    if (door.token != nullptr && (door.token->matches(message.bearer) || door.token->matches(message.weir_token))) {
      return true;
    }
    return !message.has_origin && (door.token == nullptr || door.address.is_loopback());
  }

  void handle(const http::Message& message, const http::Target& target) override {
    if (target.path.starts_with(api_prefix)) return call_api(message, target);
    if (target.path == "/metrics") {
      if (expect_get()) reply({Status::ok, prometheus_content_type, listener_->metrics_()});
      return;
    }
    const std::string_view name = target.path.size() <= 1 ? "dashboard.html" : target.path.substr(1);
    const std::string_view file = web::file(name);
    if (file.empty()) return reply_not_found(target, "; this is the admin listener, try / or /metrics");
    if (expect_get()) reply({Status::ok, type_of_file(name), file, guard_headers});
  }

  void call_api(const http::Message& message, const http::Target& target) {
    const bool post = message.method == http::Message::Method::post;
    if (!post && !expect_get()) return;
    Api* api = listener_->api_;
    auto task = [api, post, whole_target = message.target, body = message.body](const std::stop_token& stop) {
      return with_headers(api->answer(post, whole_target, body, stop));
    };
    if (!Api::may_block(post, target.path)) return reply(task({}).response());
    std::unique_ptr<http::Job> job = listener_->errands_.start(link(), std::move(task));
    if (!job) return reply_problem(Status::unavailable, "too many admin calls are waiting", http::retry_soon);
    defer(std::move(job), true);
  }

  Listener* listener_;
};

Listener::Listener(const ServeOptions& options, Door door, Api& api, std::function<std::string()> metrics)
    : door_(std::move(door)),
      made_token_(token_file(options).empty()),
      token_(made_token_ ? Token::random() : Token(token_file(options))),
      api_(&api),
      metrics_(std::move(metrics)) {}

SessionFactory Listener::sessions() {
  return [this](Link& link) { return std::make_unique<Session>(link, *this); };
}

void Listener::announce(std::uint16_t port) const {
  Address address{door_.address.ip, port};
  if (address.ip == "0.0.0.0") address.ip = "127.0.0.1";
  if (address.ip == "::") address.ip = "::1";
  const std::string link = (door_.tls == nullptr ? "http://" : "https://") + address.text() + '/';
  log::info("the dashboard is at " + link +
            (made_token_ ? "#token=" + token_.secret() : " and asks for the token"));
  if (door_.token == nullptr && !door_.address.is_loopback()) {
    log::info("--no-auth admin opens only /metrics; the dashboard needs its token all the same");
  }
}

}  // namespace weir::server::admin
