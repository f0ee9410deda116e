#include "rules/route_reader.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "engine/needs_release.hpp"
#include "engine/request_checks.hpp"
#include "routes/router.hpp"
#include "routes/text.hpp"
#include "rules/conditions.hpp"
#include "rules/forwarding_reader.hpp"
#include "text/units.hpp"
#include "text/words.hpp"

namespace weir::rules {
namespace {

using namespace std::string_view_literals;
using detail::did_you_mean;
using detail::quote;
using routes::Route;
using routes::Source;

using Sources = std::map<std::string, Source, std::less<>>;
using Policies = std::map<std::string_view, const Policy*>;

constexpr std::array always_there{"ip"sv, "method"sv, "host"sv, "path"sv};
constexpr std::array method_words{"GET"sv,      "HEAD"sv,      "POST"sv,    "PUT"sv,    "PATCH"sv,
                                  "DELETE"sv,   "OPTIONS"sv,   "CONNECT"sv, "TRACE"sv,  "QUERY"sv,
                                  "PROPFIND"sv, "PROPPATCH"sv, "MKCOL"sv,   "COPY"sv,   "MOVE"sv,
                                  "LOCK"sv,     "UNLOCK"sv,    "REPORT"sv,  "SEARCH"sv, "PURGE"sv};

std::vector<Field> items_of(const Field& route, std::string_view key) {
  const auto field = route.find(key);
  if (!field) return {};
  std::vector<Field> items = field->items();
  if (items.empty()) field->fail(quote(key) + " is an empty list, so the route would match nothing");
  return items;
}

std::string read_host(const Field& field) {
  std::string host = routes::normal_host(field.text());
  const auto is_odd = [](unsigned char byte) { return byte <= ' ' || byte > '~' || byte == '/'; };
  if (host.empty() || std::ranges::any_of(field.text(), is_odd) ||
      (field.text().find(':') != std::string::npos && !field.text().ends_with(']'))) {
    field.fail(quote(field.text()) + " is not a host such as \"*.example.com\", in ASCII, with no scheme or port");
  }
  return host;
}

void read_match(const Field& field, Route& route) {
  for (const Field& item : items_of(field, "path")) {
    route.paths.push_back(item.parse([](const std::string& text) { return routes::PathPattern(text); }));
  }
  if (route.paths.empty()) route.paths.emplace_back("/**");
  for (const Field& item : items_of(field, "method")) {
    // Servers answer HEAD by doing the work of GET.
    if (route.methods.emplace_back(method_words[item.choice(method_words)]) == "GET")
      route.methods.emplace_back("HEAD");
  }
  for (const Field& item : items_of(field, "host")) route.hosts.push_back(read_host(item));
}

void read_terms(const Field& field, Route& route) {
  if (const auto wait = field.find("wait")) {
    route.wait = wait->parse(detail::parse_duration);
    if (route.wait > bounds::max_period) wait->fail("wait is at most 366 days");
  }
  if (const auto cost = field.find("cost")) {
    route.cost = cost->blame([&] { return detail::checked_cost(detail::parse_count(cost->text())); });
  }
  const auto priority = field.find("priority");
  if (!priority) return;
  if (priority->text().find('.') == std::string::npos) {
    route.priority = static_cast<Priority>(priority->choice(routes::priority_words));
  } else if (route.priority_from = priority->parse(Source::parse);
             route.priority_from->kind < Source::Kind::header) {
    priority->fail("a priority comes from header.NAME, query.NAME or cookie.NAME");
  }
}

Sources read_sources(const Field& field, const Route& route) {
  Sources sources;
  std::vector<std::string_view> segments;
  for (const std::string_view name : always_there) sources.emplace(name, Source::parse(name));
  for (const routes::PathPattern& pattern : route.paths) {
    for (const std::string_view name : pattern.names()) {
      segments.push_back(name);
      sources.emplace(name, Source{Source::Kind::segment, std::string(name)});
    }
  }
  const auto attrs = field.find("attrs");
  if (!attrs) return sources;
  for (const Field& entry : attrs->entries()) {
    entry.blame([&] { Match{.attribute = entry.key(), .any_of = {}}.validate(); });
    const Source source = entry.parse(Source::parse);
    if (std::ranges::count(always_there, entry.key()) > 0 && entry.text() != entry.key()) {
      entry.fail(quote(entry.key()) + " is always there; give this attribute another name");
    }
    if (source.kind == Source::Kind::segment && std::ranges::count(segments, source.name) == 0) {
      entry.fail("the route's path has no {" + source.name + "}" + did_you_mean(source.name, segments));
    }
    sources.insert_or_assign(entry.key(), source);
  }
  return sources;
}

bool paces(const Limit& limit) {
  const auto queues = [](const Algorithm& algorithm) { return algorithm.options().queue.value_or(0) > 0; };
  return queues(limit.algorithm) || std::ranges::any_of(limit.overrides, queues, &Override::algorithm);
}

/// Gives the route what its policy looks at.
void bind(const Field& field, const Policy& policy, const Sources& sources, Route& route) {
  const auto supplied = [&](const std::string& name) { return sources.contains(name); };
  std::map<std::string, bool> needed;
  const auto can_apply = [&](const Limit& limit) {
    return std::ranges::all_of(limit.when, supplied, &Match::attribute);
  };
  route.needs_release = detail::needs_release(policy, can_apply);
  route.paced = std::ranges::any_of(policy.limits, paces);
  for (const Limit& limit : policy.limits) {
    if (!can_apply(limit)) continue;
    const bool insists = limit.if_missing == IfMissing::error && !limit.shadow;
    for (const std::string& name : limit.per) {
      if (supplied(name)) {
        needed[name] |= insists;
      } else if (insists) {
        field.fail("the limit " + quote(limit.name) + " of " + quote(policy.name) + " counts by " + quote(name) +
                   ", which this route does not supply; add it, as in attrs: {" + name + ": header.NAME}");
      }
    }
  }
  const std::map<std::string, bool> in_keys = needed;
  std::vector<std::string_view> networks;
  for (const Match* match : matches_in(policy)) {
    if (!supplied(match->attribute)) continue;
    needed.emplace(match->attribute, false);
    if (sources.at(match->attribute).kind != Source::Kind::ip) continue;
    networks.insert(networks.end(), match->any_of.begin(), match->any_of.end());
  }
  if (needed.size() > bounds::max_attributes) {
    field.fail("a route supplies at most " + std::to_string(bounds::max_attributes) + " attributes");
  }
  route.policy = policy.name;
  route.clients = routes::ClientNames(networks);
  for (const auto& [name, is_needed] : needed) {
    route.attrs.push_back({name, sources.at(name), is_needed, in_keys.contains(name)});
  }
}

Route read_route(const Field& field, const Policies& policies, const std::filesystem::path& folder) {
  std::vector keys{"path"sv, "method"sv, "host"sv, "policy"sv, "attrs"sv, "wait"sv, "cost"sv, "priority"sv};
  keys.insert(keys.end(), forwarding_keys.begin(), forwarding_keys.end());
  field.allow_keys(keys);
  Route route;
  read_match(field, route);
  read_terms(field, route);
  const Sources sources = read_sources(field, route);

  const auto name = field.find("policy");
  if (!name) field.fail("a route needs \"policy\"; write policy: none to let its requests pass");
  const auto policy = policies.find(name->text());
  if (policy != policies.end()) {
    bind(*name, *policy->second, sources, route);
  } else if (name->text() != "none") {
    std::vector<std::string_view> names;
    for (const auto& known : policies) names.push_back(known.first);
    name->fail("unknown policy " + quote(name->text()) + did_you_mean(name->text(), names));
  }
  route.forwarding = read_forwarding(field, policy == policies.end() ? nullptr : policy->second, folder);
  return route;
}

}  // namespace

void read_routes(const Field& file, std::string_view origin, Rules& rules) {
  std::optional<routes::TrustedProxies> trusted;
  std::vector<Route> all;
  if (const auto proxies = file.find("trusted_proxies")) {
    trusted.emplace();
    for (const Field& item : proxies->items()) item.blame([&] { trusted->add(item.text()); });
  }
  if (const auto list = file.find("routes")) {
    if (!list->is(Value::Kind::list)) list->fail("\"routes\" takes a list, each route beginning with a dash");
    Policies policies;
    for (const Policy& policy : rules.policies) policies.emplace(policy.name, &policy);
    const std::filesystem::path folder = std::filesystem::path(origin).parent_path();
    for (const Field& item : list->items()) {
      all.emplace_back(read_route(item, policies, folder)).origin = place(origin, item.line());
    }
  }
  rules.router = std::make_shared<routes::Router>(std::move(all), std::move(trusted));
}

}  // namespace weir::rules
