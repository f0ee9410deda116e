#include "routes/route_index.hpp"

#include <algorithm>
#include <climits>
#include <vector>

#include "routes/router.hpp"

namespace weir::routes {
namespace {

using detail::GlobIndex;

constexpr int host_field = INT_MAX;
/// Past this many paths and past as many hosts, a route is filed by its paths alone.
constexpr std::size_t most_paired = 4;

void add_entries(std::size_t place, const Route& route, std::vector<GlobIndex::Entry>& entries) {
  const bool by_host = !route.hosts.empty() && std::min(route.hosts.size(), route.paths.size()) <= most_paired;
  for (const PathPattern& pattern : route.paths) {
    const GlobIndex::Entry entry{place, pattern.clues()};
    if (!by_host) {
      entries.push_back(entry);
      continue;
    }
    for (const std::string& host : route.hosts) entries.emplace_back(entry).clues.push_back({host_field, host});
  }
}

}  // namespace

RouteIndex::RouteIndex(std::span<const Route> routes) {
  std::vector<GlobIndex::Entry> entries;
  for (std::size_t place = 0; place < routes.size(); ++place) {
    add_entries(place, routes[place], entries);
    needs_method_ = needs_method_ || !routes[place].methods.empty();
    needs_host_ = needs_host_ || !routes[place].hosts.empty();
  }
  globs_ = GlobIndex(entries);
}

std::string_view RouteIndex::text_of(int field, const Path& path, std::string_view host) {
  if (field == host_field) return host;
  const std::ptrdiff_t count = std::ssize(path.segments());
  const std::ptrdiff_t place = field < 0 ? count + field : field;
  return place >= 0 && place < count ? path.segments()[place] : std::string_view();
}

}  // namespace weir::routes
