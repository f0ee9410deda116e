#include "shell/explanation_text.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <chrono>
#include <utility>

#include "text/duration_text.hpp"
#include "text/words.hpp"

namespace weir::shell {
namespace {

namespace json = boost::json;
using detail::quote;

std::string word(const json::object& fields, const char* name) {
  return fields.contains(name) ? std::string(fields.at(name).as_string()) : std::string();
}
std::int64_t number(const json::object& fields, const char* name) {
  return fields.contains(name) ? fields.at(name).as_int64() : 0;
}
bool flag(const json::object& fields, const char* name) {
  return fields.contains(name) && fields.at(name).as_bool();
}

/// Exact under a second, and otherwise rounded up.
std::string time_text(std::int64_t milliseconds) {
  const std::chrono::milliseconds length{std::clamp<std::int64_t>(milliseconds, 0, INT64_MAX / 2000)};
  return length < std::chrono::seconds{1} ? detail::duration_text(length) : detail::rough_text(length);
}

std::string pairs_text(const json::object& pairs) {
  std::string text;
  for (const auto& [name, value] : pairs) text += ' ' + std::string(name) + '=' + quote(value.as_string());
  return text;
}

std::string refusal_text(const json::object& answer) {
  std::string text = " (" + word(answer, "reason") + ")";
  if (answer.contains("retry_after_ms")) text += ", retry in " + time_text(number(answer, "retry_after_ms"));
  return text;
}

std::string standing_text(const json::object& limit) {
  const json::object& standing = limit.at("standing").as_object();
  std::string text = flag(standing, "allowed") ? "passes" : "refuses" + refusal_text(standing);
  if (number(standing, "delay_ms") > 0) text += " after a delay of " + time_text(number(standing, "delay_ms"));
  if (standing.contains("remaining")) {
    text += "; " + std::to_string(number(standing, "remaining")) + " of " + std::to_string(number(limit, "size")) +
            " left";
    const std::int64_t reset = number(standing, "reset_after_ms");
    if (reset > 0) text += ", all of them in " + time_text(reset);
  }
  if (number(limit, "withheld") > 0)
    text += "; " + std::to_string(number(limit, "withheld")) + " kept for higher priorities";
  return text + (flag(standing, "degraded") ? "; decided without Redis" : "");
}

class Page {
 public:
  explicit Page(const json::object& report) : report_(&report) {
    if (report.contains("routes")) add_routes(report.at("routes").as_array());
    if (!report.contains("policy")) {
      line("Verdict", "allowed, since no policy applies");
      return;
    }
    line("Policy", word(report, "policy"));
    line("Request", "cost " + std::to_string(number(report, "cost")) + ", priority " + word(report, "priority") +
                        (report.at("attrs").as_object().empty() ? "" : ",") +
                        pairs_text(report.at("attrs").as_object()));
    if (report.contains("breaker") && word(report, "state") == "server") line("Breaker", word(report, "breaker"));
    line("Verdict", verdict());
    line("Counts", source());
    for (const json::value& limit : report.at("limits").as_array()) add_limit(limit.as_object());
  }

  std::string text() && { return std::move(text_); }

 private:
  /// With no control characters, since it goes to a terminal.
  void line(std::string_view label, const std::string& rest) {
    constexpr std::size_t column = 13;
    std::string whole(label);
    whole.resize(std::max(column, whole.size() + 1), ' ');
    whole += rest;
    std::ranges::replace_if(whole, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
    text_ += whole + '\n';
  }

  void add_routes(const json::array& routes) {
    constexpr std::ptrdiff_t most_listed = 10;
    const auto count = [&](std::string_view use) {
      return std::ranges::count(routes, use,
                                [](const json::value& route) { return word(route.as_object(), "use"); });
    };
    const std::ptrdiff_t other_paths = count("other_path");
    if (count("applies") == 0) line("Route", routes.empty() ? "none; the rules have no routes" : "none matches");
    for (const json::value& value : routes) {
      const json::object& route = value.as_object();
      if (word(route, "use") == "applies") line("Route", word(route, "origin"));
    }
    for (const json::value& value : routes) {
      const std::string use = word(value.as_object(), "use");
      if (use == "applies" || (use == "other_path" && other_paths > most_listed)) continue;
      const std::string why = use == "outranked" ? "it matches too, but the first wins"
                                                 : "it is for another " + use.substr(use.find('_') + 1);
      line("  not", word(value.as_object(), "origin") + ": " + why);
    }
    if (other_paths > most_listed) line("  not", std::to_string(other_paths) + " routes for other paths");
  }

  [[nodiscard]] std::string verdict() const {
    const json::object& report = *report_;
    if (!report.contains("verdict")) {
      return report.contains("lacks") ? "refused, since " + word(report, "lacks") + " is missing"
                                      : "an error, since the request lacks an attribute";
    }
    const json::object& answer = report.at("verdict").as_object();
    std::string text = "allowed";
    if (!flag(answer, "allowed")) {
      text = "refused" + (answer.contains("limit") ? " by " + quote(word(answer, "limit")) : "") +
             refusal_text(answer);
    }
    if (number(answer, "delay_ms") > 0) text += " after a delay of " + time_text(number(answer, "delay_ms"));
    if (report.contains("why")) text += ": " + word(report, "why") + ", so no limit counts it";
    return text + (flag(answer, "degraded") ? "; decided without Redis" : "");
  }

  [[nodiscard]] std::string source() const {
    const std::string state = word(*report_, "state");
    if (state == "server") return "the server's, now";
    if (state == "redis") return "those in Redis, now; breakers and waiters on the nodes are not seen";
    return "empty, since the store is memory; to see a server's, leave out the rules file";
  }

  void add_limit(const json::object& limit) {
    text_ += '\n';
    const std::string name = word(limit, "name");
    if (word(limit, "use") != "applies") return line("Limit", name + " does not apply: " + word(limit, "why"));
    line("Limit", name + (flag(limit, "shadow") ? " is a shadow, so it refuses nothing" : " applies"));
    line("  numbers", word(limit, "algorithm"));
    if (limit.contains("overrides")) add_overrides(limit.at("overrides").as_array());
    const json::object& key = limit.at("key").as_object();
    line("  key", key.empty() ? "one for all" : pairs_text(key).substr(1));
    const bool unseen = word(*report_, "state") == "redis" && word(limit, "scope") == "node";
    line("  now", standing_text(limit) + (unseen ? "; but each node counts this itself, so it is empty here" : ""));
  }

  void add_overrides(const json::array& overrides) {
    std::size_t turn = 0;
    for (const json::value& value : overrides) {
      const json::object& one = value.as_object();
      std::string text = std::to_string(++turn) + (one.contains("name") ? ' ' + quote(word(one, "name")) : "");
      text += " (" + word(one, "algorithm") + ")";
      line("  override", text + (flag(one, "applies") ? " applies" : " does not apply: " + word(one, "why")));
    }
  }

  const json::object* report_;
  std::string text_;
};

}  // namespace

std::string explanation_text(std::string_view json) { return Page(json::parse(json).as_object()).text(); }

}  // namespace weir::shell
