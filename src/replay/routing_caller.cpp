#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "replay/caller.hpp"
#include "replay/log_client.hpp"
#include "replay/needs.hpp"
#include "routes/text.hpp"
#include "text/words.hpp"

namespace weir::replay {
namespace {

using SourceKind = routes::Source::Kind;

/// Empty if it is not in a header.
std::string_view header_with(const routes::Source& source) {
  if (source.kind == SourceKind::cookie) return "cookie";
  return source.kind == SourceKind::header ? source.name : std::string_view();
}

/// Whether any route matches on this part of a request, or takes a value from it.
bool is_read(const routes::Router& router, std::vector<std::string> routes::Route::* choices, SourceKind part) {
  const auto is_part = [&](const routes::Source& source) { return source.kind == part; };
  return std::ranges::any_of(router.routes, [&](const routes::Route& route) {
    return !(route.*choices).empty() || (route.priority_from && is_part(*route.priority_from)) ||
           std::ranges::any_of(route.attrs, is_part, &routes::RouteAttribute::source);
  });
}

/// Where a recording has what a route takes from a header or a cookie.
struct Supply {
  std::size_t attribute;  ///< its place in the route
  Column own;             ///< named as the attribute
  Column header;
  bool doubtful;             ///< the recording does not seem to have either
  std::int64_t lacking = 0;  ///< requests that then did not
};

class RoutingCaller final : public Caller {
 public:
  RoutingCaller(const Rules& rules, Recording& recording)
      : router_(rules.router.get()),
        client_(router_, recording),
        target_(recording.ask_for(target_column)),
        method_(is_read(*router_, &routes::Route::methods, SourceKind::method) ? recording.ask_for("method")
                                                                               : std::nullopt),
        host_(is_read(*router_, &routes::Route::hosts, SourceKind::host) ? recording.ask_for("host")
                                                                         : std::nullopt),
        in_access_log_(recording.format() == Format::access_log) {
    std::map<std::string_view, std::vector<std::string_view>> doubtful;  // attributes, by policy
    for (const routes::Route& route : router_->routes) {
      std::vector<std::string_view>& names = doubtful[route.policy];
      for (const Supply& supply : supplies_.emplace_back(supplies_for(route, recording))) {
        if (supply.doubtful) names.emplace_back(route.attrs[supply.attribute].name);
      }
    }
    for (const routes::Route& route : router_->routes) ask_for_priority(route, recording);
    for (const Policy& policy : rules.policies) {
      const auto reached = doubtful.find(policy.name);
      if (reached == doubtful.end()) continue;
      for (Limit& limit : policies_.emplace_back(without_endings(policy, notes_)).limits) {
        if (std::ranges::find_first_of(limit.per, reached->second) != limit.per.end())
          limit.if_missing = IfMissing::skip;
      }
    }
  }

  const wire::Call* call_for(const Event& row) override {
    const std::optional<routes::Ip> address = client_.is_own_name(row) ? std::nullopt : client_.address(row);
    const std::string_view name = address ? std::string_view() : client_.peer(row);
    // No route is chosen by the address, so any will do for a client whose name is known.
    routed_ = route(row, name.empty() ? address : any_address_);
    if (!routed_) return nullptr;
    for (std::size_t i = 0; i < routed_->values.size() && !name.empty(); ++i) {
      if (routed_->route->attrs[i].source.kind == SourceKind::ip) routed_->values[i] = name;
    }
    for (Supply& supply : supplies_[routed_->route - router_->routes.data()]) fill(supply, row);
    call_.request = routed_->request();
    call_.wait = routed_->route->wait;
    return &call_;
  }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> notes = notes_;
    client_.add_note(notes);
    for (std::size_t i = 0; i < supplies_.size(); ++i) {
      const routes::Route& route = router_->routes[i];
      for (const Supply& supply : supplies_[i]) {
        if (supply.lacking == 0) continue;
        const routes::RouteAttribute& attribute = route.attrs[supply.attribute];
        notes.push_back(route.origin + ": the recording does not have " + attribute.source.description() +
                        ", so limits and conditions on " + detail::quote(attribute.name) + " were not tried on " +
                        std::to_string(supply.lacking) + (supply.lacking == 1 ? " request" : " requests"));
      }
    }
    return notes;
  }

 private:
  [[nodiscard]] std::vector<Supply> supplies_for(const routes::Route& route, Recording& recording) const {
    std::vector<Supply> supplies;
    for (std::size_t i = 0; i < route.attrs.size(); ++i) {
      const std::string& name = route.attrs[i].name;
      const std::string_view header = header_with(route.attrs[i].source);
      if (header.empty()) continue;
      // An access log's `user` is that of basic authentication, whatever a route means by the word.
      const bool has_own = !in_access_log_ && recording.presence(name) == Presence::yes;
      supplies.push_back({i, has_own ? recording.ask_for(name) : std::nullopt, recording.ask_for(header),
                          !has_own && recording.presence(header) != Presence::yes});
    }
    return supplies;
  }

  /// The router reads a priority itself, from the headers that it is given.
  void ask_for_priority(const routes::Route& route, Recording& recording) {
    const std::string_view header = route.priority_from ? header_with(*route.priority_from) : std::string_view();
    if (header.empty()) return;
    if (const Column column = recording.ask_for(header)) priority_headers_.emplace(header, column);
    if (recording.presence(header) == Presence::yes) return;
    notes_.push_back(route.origin + ": the recording does not have " + route.priority_from->description() +
                     ", so priorities were not tried");
  }

  [[nodiscard]] std::optional<routes::Routed> route(const Event& row, const std::optional<routes::Ip>& address) {
    headers_.clear();
    for (const auto& [name, column] : priority_headers_) headers_.push_back({name, value_in(row, column)});
    routes::Visit visit{value_in(row, method_), value_in(row, host_), value_in(row, target_), address, headers_};
    if (visit.target.empty()) {
      if (in_access_log_) return std::nullopt;  // what the server could not read, it would not have asked about
      throw BadRequest("it has no path, which the routes need");
    }
    if (!in_access_log_ && visit.target.find(" /") != std::string_view::npos) {  // a whole request line
      visit.method = routes::take_until(visit.target, ' ');
      visit.target = visit.target.substr(0, visit.target.find(' '));
    }
    try {
      return router_->route(visit);
    } catch (const routes::UnknownPart& unknown) {
      throw BadRequest(std::string(unknown.what()) + ", and a route needs it" +
                       (unknown.part() == SourceKind::host ? "; give --host" : ""));
    }
  }

  void fill(Supply& supply, const Event& row) {
    const routes::Source& source = routed_->route->attrs[supply.attribute].source;
    std::string& value = routed_->values[supply.attribute];
    value = value_in(row, supply.header);
    if (source.kind == SourceKind::cookie) {
      value = routes::cookie_value(std::array{routes::Header{"Cookie", value}}, source.name);
    }
    if (value.empty()) value = value_in(row, supply.own);
    if (value.empty() && supply.doubtful) ++supply.lacking;
  }

  const routes::Router* router_;
  LogClient client_;
  std::optional<routes::Ip> any_address_ = routes::parse_ip("0.0.0.0");
  Column target_;
  Column method_;
  Column host_;
  bool in_access_log_;
  std::vector<std::vector<Supply>> supplies_;  ///< for each route
  std::map<std::string_view, Column> priority_headers_;
  std::vector<routes::Header> headers_;
  std::optional<routes::Routed> routed_;
  wire::Call call_;
};

}  // namespace

std::unique_ptr<Caller> make_routing_caller(const Rules& rules, Recording& recording) {
  return std::make_unique<RoutingCaller>(rules, recording);
}

}  // namespace weir::replay
