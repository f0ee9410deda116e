#include "shell/remote.hpp"

#include <sysexits.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cctype>

#include "server/failure.hpp"
#include "text/web_url.hpp"
#include "weir/bounds.hpp"

namespace weir::shell {
namespace {

namespace json = boost::json;
using server::Failure;

constexpr std::size_t max_target_bytes = 30 * 1024;

/// Without control characters, since it may be shown on a terminal.
std::string text_in(const json::object& fields, const char* name) {
  const json::value* value = fields.if_contains(name);
  std::string text = value != nullptr && value->is_string() ? value->get_string().c_str() : "";
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

std::optional<Duration> time_in(const json::object& fields, const char* name) {
  using std::chrono::milliseconds;
  const json::value* value = fields.if_contains(name);
  if (value == nullptr || !value->is_int64()) return std::nullopt;
  return std::clamp(milliseconds{value->get_int64()}, {}, std::chrono::ceil<milliseconds>(bounds::max_debt));
}

json::object fields_in(const net::HttpReply& reply) {
  json::error_code error;
  const json::value body = json::parse(reply.body, error);
  return body.is_object() ? body.get_object() : json::object();
}

[[noreturn]] void throw_problem(unsigned status, const json::object& fields, const std::string& server) {
  if (status == 401) throw Failure(EX_USAGE, server + " wants its token; give the right --token-file");
  const std::string detail = text_in(fields, "detail");
  if (detail.empty()) {
    throw Failure(EX_UNAVAILABLE, server + " answered " + std::to_string(status) + ", and not as weir does");
  }
  if (status / 100 == 4 && status != 408) throw Failure(EX_USAGE, detail);
  throw Failure(EX_UNAVAILABLE, server + ": " + detail);
}

Answer answer_in(const net::HttpReply& reply, const std::string& server) {
  const json::object fields = fields_in(reply);
  const json::value* verdict = fields.if_contains(fields.contains("allowed") ? "allowed" : "ok");
  if (verdict != nullptr && verdict->is_bool()) {
    return {.yes = verdict->get_bool(),
            .reason = text_in(fields, "reason"),
            .limit = text_in(fields, "limit"),
            .ticket = text_in(fields, "ticket"),
            .retry_after = time_in(fields, "retry_after_ms").value_or(Duration{}),
            .lease = time_in(fields, "lease_ms").value_or(Duration{}),
            .delay = time_in(fields, "delay_ms")};
  }
  throw_problem(reply.status, fields, server);
}

}  // namespace

net::ServerUrl server_url(std::string_view text) {
  constexpr std::size_t npos = std::string_view::npos;
  if (text.find('@') != npos) throw BadRequest("--server takes no user or password; use --token-file");
  const std::optional<detail::WebUrl> url = detail::WebUrl::parse(text);
  if (!url || text.find('?') != npos) throw BadRequest("--server is not a URL such as http://127.0.0.1:7420");
  return {url->tls, {url->host, url->port}, url->target.substr(0, url->target.find_last_not_of('/') + 1)};
}

std::string url_encoded(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string out;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || letter == '-' || letter == '_') {
      out += letter;
    } else {
      out += {'%', digits[byte >> 4U], digits[byte & 15U]};
    }
  }
  return out;
}

Query& Query::add(std::string_view name, std::string_view value) {
  text_ += text_.empty() ? '?' : '&';
  text_ += url_encoded(name) + '=' + url_encoded(value);
  return *this;
}

Answer Remote::call(std::string_view operation, std::string_view policy, const Query& query,
                    const net::Patience& patience) const {
  std::string target = std::string("/v1/").append(operation);
  if (!policy.empty()) target += '/' + url_encoded(policy);
  return answer_in(post(target + query.text(), {}, patience), client_.address());
}

std::string Remote::fetch(const std::string& target, std::string_view form) const {
  net::HttpReply reply =
      post(target, {"application/x-www-form-urlencoded", form}, {net::Steady::now() + usual_patience});
  if (reply.status != 200) throw_problem(reply.status, fields_in(reply), client_.address());
  return std::move(reply.body);
}

net::HttpReply Remote::post(const std::string& target, const net::HttpBody& body,
                            const net::Patience& patience) const {
  if (target.size() > max_target_bytes) throw Failure(EX_USAGE, "the request is over 30 KiB, once encoded");
  try {
    return client_.post(target, patience, body);
  } catch (const net::Broken& error) {
    throw Failure(EX_UNAVAILABLE, "cannot reach the server at " + client_.address() + ": " + error.what());
  }
}

}  // namespace weir::shell
