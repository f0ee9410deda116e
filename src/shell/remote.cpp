#include "shell/remote.hpp"

#include <sysexits.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cctype>

#include "server/failure.hpp"
#include "weir/bounds.hpp"

namespace weir::shell {
namespace {

namespace json = boost::json;
using server::Failure;

constexpr std::size_t max_target_bytes = 30 * 1024;

void append_encoded(std::string& out, std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || letter == '-' || letter == '_') {
      out += letter;
    } else {
      out += {'%', digits[byte >> 4U], digits[byte & 15U]};
    }
  }
}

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

Answer answer_in(const HttpReply& reply, const std::string& server) {
  json::error_code error;
  const json::value body = json::parse(reply.body, error);
  const json::object fields = body.is_object() ? body.get_object() : json::object();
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
  if (reply.status == 401) throw Failure(EX_USAGE, server + " wants its token; give the right --token-file");
  const std::string detail = text_in(fields, "detail");
  if (detail.empty()) {
    throw Failure(EX_UNAVAILABLE, server + " answered " + std::to_string(reply.status) + ", and not as weir does");
  }
  if (reply.status / 100 == 4 && reply.status != 408) throw Failure(EX_USAGE, detail);
  throw Failure(EX_UNAVAILABLE, server + ": " + detail);
}

}  // namespace

Query& Query::add(std::string_view name, std::string_view value) {
  text_ += text_.empty() ? '?' : '&';
  append_encoded(text_, name);
  text_ += '=';
  append_encoded(text_, value);
  return *this;
}

Answer Remote::call(std::string_view operation, std::string_view policy, const Query& query,
                    const transport::Patience& patience) const {
  std::string target = std::string("/v1/").append(operation);
  if (!policy.empty()) append_encoded(target += '/', policy);
  target += query.text();
  if (target.size() > max_target_bytes) throw Failure(EX_USAGE, "the request is over 30 KiB, once encoded");
  try {
    return answer_in(client_.post(target, patience), client_.address());
  } catch (const transport::Broken& error) {
    throw Failure(EX_UNAVAILABLE, "cannot reach the server at " + client_.address() + ": " + error.what());
  }
}

}  // namespace weir::shell
