#include "server/alerts/alert.hpp"

#include <algorithm>
#include <ctime>

#include "text/duration_text.hpp"
#include "wire/answer.hpp"

namespace weir::server::alerts {
namespace {

std::string utc_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

/// Slack reads `<...>` as a link or a mention.
std::string without_markup(std::string_view text) {
  std::string plain;
  for (const char letter : text) {
    if (letter == '&' || letter == '<' || letter == '>') {
      plain += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : "&gt;";
    } else {
      plain += letter;
    }
  }
  return plain;
}

}  // namespace

std::string Change::text() const {
  if (firing) return "alert started: " + alert.summary;
  const auto length = std::max(std::chrono::round<std::chrono::seconds>(at - alert.started), {});
  return "alert ended after " + detail::duration_text(length) + ": " + alert.summary;
}

std::string Change::json(std::string_view node) const {
  std::string out;
  const auto add = [&](std::string_view name, std::string_view value) {
    out.append(out.empty() ? "{\"" : ",\"").append(name).append("\":");
    wire::append_string(out, value);
  };
  add("text", without_markup("weir on " + std::string(node) + ": " + text()));
  add("status", firing ? "firing" : "resolved");
  add("alert", alert.name());
  if (!alert.policy.empty()) add("policy", alert.policy);
  add("summary", alert.summary);
  add("node", node);
  add("started_at", utc_text(alert.started));
  if (!firing) add("ended_at", utc_text(at));
  return out + '}';
}

}  // namespace weir::server::alerts
