#include "server/explain/question.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "routes/text.hpp"
#include "server/explain/report.hpp"
#include "server/http/call_reader.hpp"
#include "text/units.hpp"

namespace weir::server::explain {
namespace {

using detail::quote;
using detail::same_word;

/// An HTTP request, from the fields of a form. It views their text.
class VisitForm {
 public:
  void add(std::string_view name, std::string_view value) {
    if (name == "url") return set_url(value);
    if (name == "header") return add_header(value);
    if (name == "method") {
      visit_.method = value;
    } else if (name == "client") {
      visit_.client = routes::parse_ip(value);
      if (!visit_.client) throw BadRequest("the client " + quote(value) + " is not an IP address");
    } else {
      wire::throw_unknown("parameter", name,
                          std::to_array<std::string_view>({"url", "method", "header", "client"}));
    }
  }

  const routes::Visit& finish(const routes::Router& router) {
    if (visit_.target.empty()) throw BadRequest("give a \"url\", or a policy as in /v1/explain/POLICY");
    visit_.headers = headers_;
    std::string forwarded_for;
    for (const auto& [name, value] : headers_) {
      if (same_word(name, "Host")) visit_.host = value;
      if (same_word(name, "X-Forwarded-For")) forwarded_for.append(",").append(value);
    }
    if (const auto& proxies = router.trusted_proxies;
        proxies && visit_.client && proxies->contains(*visit_.client)) {
      visit_.client = proxies->client_in(forwarded_for).value_or(*visit_.client);
    }
    return visit_;
  }

 private:
  void set_url(std::string_view url) {
    for (const std::string_view scheme : {"http://", "https://"}) {
      if (same_word(url.substr(0, scheme.size()), scheme)) url.remove_prefix(scheme.size());
    }
    url = url.substr(0, url.find('#'));
    if (url.empty()) throw BadRequest("the URL is empty");
    const std::string_view authority = url.substr(0, url.find_first_of("/?"));
    visit_.host = authority.substr(authority.rfind('@') + 1);
    target_ = url.substr(authority.size());
    if (!target_.starts_with('/')) target_.insert(target_.begin(), '/');
    visit_.target = target_;
  }

  /// The message does not quote it, since it may be a credential.
  void add_header(std::string_view line) {
    if (line.find(':') == std::string_view::npos) throw BadRequest("write a header as \"Name: value\"");
    const std::string_view name = detail::take_until(line, ':');
    headers_.push_back({routes::trimmed(name), routes::trimmed(line)});
  }

  routes::Visit visit_{.method = "GET", .host = {}, .target = {}, .client = {}, .headers = {}};
  std::string target_;
  std::vector<routes::Header> headers_;
};

std::string answer_visit(std::string_view query, std::string_view body, const Setting& setting) {
  const std::string form = "/?" + std::string(query) + '&' + std::string(body);
  http::UrlDecoder url;
  url.begin(http::Target(form));
  VisitForm visit;
  while (const auto parameter = url.next_parameter()) visit.add(parameter->name, parameter->value);
  static const routes::Router no_routes;  // with only Envoy's configuration
  const routes::Router& router = setting.rules.router ? *setting.rules.router : no_routes;
  try {
    return report_visit(router, visit.finish(router), setting);
  } catch (const routes::UnknownPart& unknown) {
    const bool client = unknown.part() == routes::Source::Kind::ip;
    throw BadRequest(client ? "the route depends on the client's address, so give the client"
                            : "the routes depend on the host or the method, so give a whole URL and a method");
  }
}

}  // namespace

std::string answer(const Question& question, Engine& engine, const Rules& rules, Source source) {
  const Setting setting{engine, rules, source};
  const http::Target target(question.target);
  const std::string_view policy = target.path.substr(std::min(api_path.size() + 1, target.path.size()));
  if (policy.empty()) return answer_visit(target.query, question.body, setting);
  http::CallReader reader;
  return report_request(reader.read(wire::Op::peek, policy, target, question.body).request, setting);
}

}  // namespace weir::server::explain
