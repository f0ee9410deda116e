#include "routes/router.hpp"

#include <algorithm>

#include "routes/text.hpp"
#include "text/patterns.hpp"
#include "text/units.hpp"

namespace weir::routes {
namespace {

using Kind = Source::Kind;

const PathPattern* pattern_for(const Route& route, const Path& path) {
  const auto found = std::ranges::find_if(route.paths, [&](const PathPattern& one) { return one.matches(path); });
  return found == route.paths.end() ? nullptr : &*found;
}

bool limits(const Route* route) { return route != nullptr && !route->policy.empty(); }

bool reads_path(const Route& route) {
  return std::ranges::any_of(route.attrs, [](const RouteAttribute& attribute) {
    return attribute.source.kind == Kind::path || attribute.source.kind == Kind::segment;
  });
}

/// A visit in normal form.
class Reader {
 public:
  Reader(const Router& router, const Visit& visit)
      : router_(&router),
        visit_(&visit),
        uri_(visit.target),
        method_(upper_case(visit.method)),
        host_(normal_host(visit.host)),
        path_(Path::decoded_first(uri_.path)) {}

  /// Some applications leave `..` as it is, so it cannot lead out of every limit.
  const Route* choose() {
    const Route* resolved = choose_resolved();
    if (limits(resolved) || !path_.climbed()) return resolved;
    path_ = Path::unresolved(uri_.path);
    return first_match(path_);
  }

  [[nodiscard]] std::string value(const Route& route, const Source& source) const {
    switch (source.kind) {
      case Kind::ip:
        if (!visit_->client) throw UnknownPart(Kind::ip);
        return route.clients.name_of(*visit_->client);
      case Kind::method:
        return method();
      case Kind::host:
        return host();
      case Kind::path:
        return path_.text();
      case Kind::segment:
        return std::string(pattern_for(route, path_)->segment(source.name, path_));
      case Kind::header:
        return header_value(visit_->headers, source.name);
      case Kind::query:
        return query_value(uri_.query, source.name);
      case Kind::cookie:
        break;
    }
    return cookie_value(visit_->headers, source.name);
  }

 private:
  /// Servers differ on whether an escaped slash parts segments, so neither reading may slip past a route.
  const Route* choose_resolved() {
    const Route* usual = first_match(path_);
    if (!has_escapes(uri_.path)) return usual;
    Path other_path = Path::split_first(uri_.path);
    if (other_path.segments() == path_.segments()) return usual;
    const Route* other = first_match(other_path);
    const bool climbed = path_.climbed() || other_path.climbed();
    if (other == nullptr || (climbed && !limits(other))) return usual;
    if (other == usual && !(climbed && reads_path(*usual))) return usual;
    if (usual != nullptr && (limits(usual) || !climbed)) {
      // The earlier route may be taken only as a special case of the later.
      const Route& later = *std::max(usual, other);
      if (other == usual || pattern_for(later, path_) == nullptr || pattern_for(later, other_path) == nullptr) {
        throw BadRequest("the path can be read in two ways");
      }
      if (usual < other) return usual;
    }
    path_ = std::move(other_path);
    return other;
  }

  [[nodiscard]] bool matches(const Route& route, const Path& path) const {
    const auto is_method = [&](const std::string& name) { return name == method(); };
    const auto is_host = [&](const std::string& glob) { return detail::glob_matches(glob, host()); };
    return pattern_for(route, path) != nullptr &&
           (route.methods.empty() || std::ranges::any_of(route.methods, is_method)) &&
           (route.hosts.empty() || std::ranges::any_of(route.hosts, is_host));
  }

  [[nodiscard]] const Route* first_match(const Path& path) const {
    const std::vector<Route>& routes = router_->routes;
    const RouteIndex& index = router_->index;
    // A part that is not known is an error only if a route asks for it before one matches.
    if ((method_.empty() && index.needs_method()) || (host_.empty() && index.needs_host())) {
      const auto found = std::ranges::find_if(routes, [&](const Route& route) { return matches(route, path); });
      return found == routes.end() ? nullptr : &*found;
    }
    const auto found = index.first(path, host_, [&](std::size_t place) { return matches(routes[place], path); });
    return found ? &routes[*found] : nullptr;
  }

  [[nodiscard]] const std::string& method() const {
    return method_.empty() ? throw UnknownPart(Kind::method) : method_;
  }
  [[nodiscard]] const std::string& host() const { return host_.empty() ? throw UnknownPart(Kind::host) : host_; }

  const Router* router_;
  const Visit* visit_;
  Uri uri_;
  std::string method_;
  std::string host_;
  Path path_;
};

Priority priority_of(const Route& route, const Reader& reader) {
  const std::string word = route.priority_from ? reader.value(route, *route.priority_from) : std::string();
  if (word.empty()) return route.priority;
  const auto* found = std::ranges::find(priority_words, lower_case(word));
  if (found == priority_words.end()) {
    throw BadRequest(route.priority_from->description() + " is a priority: low, normal or high");
  }
  return static_cast<Priority>(found - priority_words.begin());
}

}  // namespace

bool Route::reads_header(std::string_view name) const {
  const auto reads = [&](const Source& source) {
    if (source.kind == Kind::cookie) return detail::same_word(name, "Cookie");
    return source.kind == Kind::header && same_header(source.name, name);
  };
  return std::ranges::any_of(attrs, reads, &RouteAttribute::source) || (priority_from && reads(*priority_from));
}

std::optional<Routed> Router::route(const Visit& visit) const {
  std::optional<Routed> routed = find(visit);
  if (routed && !limits(routed->route)) routed.reset();
  return routed;
}

std::optional<Routed> Router::find(const Visit& visit) const {
  Reader reader(*this, visit);
  const Route* route = reader.choose();
  if (route == nullptr) return std::nullopt;
  Routed routed{route, {}, priority_of(*route, reader)};
  routed.values.reserve(route->attrs.size());
  for (const RouteAttribute& attribute : route->attrs) {
    if (routed.values.emplace_back(reader.value(*route, attribute.source)).size() > bounds::max_value) {
      throw TooLarge(attribute.source.description() + " is too long");
    }
  }
  return routed;
}

Request Routed::request() const {
  Request request{.policy = route->policy, .cost = route->cost, .priority = priority};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i].empty()) request.attrs.emplace_back(route->attrs[i].name, values[i]);
  }
  return request;
}

const RouteAttribute* Routed::lacking() const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].empty() && route->attrs[i].needed) return &route->attrs[i];
  }
  return nullptr;
}

}  // namespace weir::routes
