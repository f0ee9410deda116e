#include "server/explain/report.hpp"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <chrono>

#include "engine/matcher.hpp"
#include "engine/request_checks.hpp"
#include "routes/text.hpp"
#include "text/patterns.hpp"
#include "text/words.hpp"
#include "wire/answer.hpp"
#include "wire/explanation.hpp"

namespace weir::server::explain {
namespace {

namespace json = boost::json;
using detail::quote;
using Use = LimitExplanation::Use;

constexpr auto source_names = std::to_array<const char*>({"server", "redis", "empty"});

/// A request's bytes need not be UTF-8, and JSON must be.
json::value valid_text(std::string_view text) {
  std::string written;
  wire::append_string(written, text);
  return json::parse(written);
}

/// Empty if the condition holds.
std::string why_unmet(const Condition& condition, const Attributes& attrs) {
  for (const Match& match : condition) {
    if (detail::Matcher({match}).matches(attrs)) continue;
    const Attribute* given = detail::find_attribute(attrs, match.attribute);
    if (given == nullptr) return "its \"when\" needs " + match.attribute + ", which the request lacks";
    return "its \"when\" does not match " + match.attribute + '=' + quote(given->value);
  }
  return {};
}

std::string why_listed(const char* key, const std::vector<Condition>& conditions, const Attributes& attrs) {
  const auto holds = [&](const Condition& condition) { return why_unmet(condition, attrs).empty(); };
  const auto met = std::ranges::find_if(conditions, holds);
  std::string why = quote(key) + " matches";
  for (const Match& match : met == conditions.end() ? Condition{} : *met) {
    why += ' ' + match.attribute + '=' + quote(detail::find_attribute(attrs, match.attribute)->value);
  }
  return why;
}

std::string why_out_of_hours(const Schedule& schedule) { return "it is only during " + quote(schedule.text()); }

/// For an override that the engine tried and passed over.
std::string why_passed_over(const Override& override, const Attributes& attrs) {
  if (std::string why = why_unmet(override.when, attrs); !why.empty()) return why;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  if (override.during && !(override.sample && override.during->contains(now)))
    return why_out_of_hours(*override.during);
  return "this key is not in its sample";
}

json::array describe_overrides(const Limit& limit, std::optional<std::size_t> chosen, const Attributes& attrs) {
  json::array all;
  for (const Override& override : limit.overrides) {
    const std::size_t index = all.size();
    json::object one{{"applies", chosen == index},
                     {"algorithm", wire::algorithm_text(override.algorithm.inheriting(limit.algorithm))}};
    if (!override.name.empty()) one["name"] = override.name;
    if (chosen != index) {
      one["why"] = valid_text(chosen && *chosen < index ? "an earlier one wins" : why_passed_over(override, attrs));
    }
    all.emplace_back(std::move(one));
  }
  return all;
}

std::string why_unused(const Limit& limit, const LimitExplanation& use, const Attributes& attrs) {
  if (use.use == Use::other_hours && limit.during) return why_out_of_hours(*limit.during);
  if (use.use != Use::lacks_attribute) return why_unmet(limit.when, attrs);
  return "the request lacks " + use.missing +
         (limit.if_missing == IfMissing::skip ? ", and if_missing is skip" : ", which is an error");
}

void add_reasons(json::object& report, const Policy& policy, const Explanation& explanation,
                 const Attributes& attrs) {
  if (explanation.blocked || explanation.exempt) {
    report["why"] = valid_text(explanation.blocked ? why_listed("block", policy.block, attrs)
                                                   : why_listed("exempt", policy.exempt, attrs));
  }
  for (std::size_t index = 0; index < explanation.limits.size(); ++index) {
    const LimitExplanation& use = explanation.limits[index];
    const auto limit = std::ranges::find(policy.limits, use.name, &Limit::name);
    if (limit == policy.limits.end()) continue;
    json::object& entry = report["limits"].as_array()[index].as_object();
    entry["scope"] = limit->scope == Scope::node || limit->adaptive ? "node" : "shared";
    if (use.use != Use::applies) {
      entry["why"] = valid_text(why_unused(*limit, use, attrs));
    } else if (!limit->overrides.empty()) {
      entry["overrides"] = describe_overrides(*limit, use.override_index, attrs);
    }
  }
}

void add_request(json::object& report, const Request& request, const Setting& setting) {
  const Explanation explanation = setting.engine.explain(request);
  report["policy"] = request.policy;
  json::object& attrs = report["attrs"].emplace_object();
  for (const auto& [name, value] : request.attrs) attrs[valid_text(name).as_string()] = valid_text(value);
  report["cost"] = request.cost.value_or(1);
  report["priority"] = routes::priority_words[static_cast<std::size_t>(request.priority)];

  std::string written;
  wire::append_explanation(written, explanation);
  const json::value explained = json::parse(written);
  report.insert(explained.as_object().begin(), explained.as_object().end());
  // In the instant of a reload, the engine may know a policy or a limit that these rules do not.
  const auto policy = std::ranges::find(setting.rules.policies, request.policy, &Policy::name);
  if (policy != setting.rules.policies.end()) add_reasons(report, *policy, explanation, request.attrs);
}

/// Null if the route fits.
const char* misfit(const routes::Route& route, const routes::Path& path, const routes::Visit& visit) {
  const auto fits_path = [&](const routes::PathPattern& pattern) { return pattern.matches(path); };
  const auto fits_host = [&](const std::string& glob) {
    return detail::glob_matches(glob, routes::normal_host(visit.host));
  };
  if (std::ranges::none_of(route.paths, fits_path)) return "other_path";
  if (!route.methods.empty() && std::ranges::count(route.methods, routes::upper_case(visit.method)) == 0) {
    return "other_method";
  }
  return route.hosts.empty() || std::ranges::any_of(route.hosts, fits_host) ? nullptr : "other_host";
}

json::array describe_routes(const routes::Router& router, const routes::Route* chosen, const routes::Visit& visit) {
  const routes::Path path = routes::Path::decoded_first(routes::Uri(visit.target).path);
  json::array all;
  for (const routes::Route& route : router.routes) {
    const char* use = misfit(route, path, visit);
    if (&route == chosen) use = "applies";
    json::object one{{"origin", valid_text(route.origin)}, {"use", use != nullptr ? use : "outranked"}};
    if (!route.policy.empty()) one["policy"] = route.policy;
    all.emplace_back(std::move(one));
  }
  return all;
}

json::object blank_report(Source source) { return {{"state", source_names[static_cast<std::size_t>(source)]}}; }

}  // namespace

std::string report_request(const Request& request, const Setting& setting) {
  json::object report = blank_report(setting.source);
  add_request(report, request, setting);
  return json::serialize(report);
}

std::string report_visit(const routes::Router& router, const routes::Visit& visit, const Setting& setting) {
  json::object report = blank_report(setting.source);
  const std::optional<routes::Routed> routed = router.find(visit);
  const bool limited = routed && !routed->route->policy.empty();
  report["routes"] = describe_routes(router, routed ? routed->route : nullptr, visit);
  if (!limited) return json::serialize(report);
  if (const routes::RouteAttribute* lacking = routed->lacking()) report["lacks"] = lacking->source.description();
  add_request(report, routed->request(), setting);
  return json::serialize(report);
}

}  // namespace weir::server::explain
