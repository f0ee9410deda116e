#include "replay/input/column_names.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "routes/text.hpp"

namespace weir::replay {
namespace {

// In plain form, best first.
constexpr std::string_view time_names =
    "timestamp time at ts timeiso8601 msec timelocal datetime startutc starttime date";
constexpr auto other_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ip", "clientip remoteaddr remoteip requestclientip requestremoteip clienthost ipaddress client"},
    {"requesturi", "uri url requestpath path request"},
    {"path", "requestpath uri requesturi"},
    {"method", "requestmethod verb"},
    {"host", "requesthost vhost authority servername"},
    {"user", "remoteuser"},
    {"referer", "referrer"},
    {"useragent", "agent"},
    {"xforwardedfor", "forwardedfor xff"},
});
constexpr auto name_prefixes = std::to_array<std::string_view>({"attrs", "http", "headers", "requestheaders"});

std::string plain_name(std::string_view name) {
  std::string plain = routes::lower_case(name);
  std::erase_if(plain,
                [](char letter) { return std::string_view(" _-.@$").find(letter) != std::string_view::npos; });
  return plain;
}

int place_in(std::string_view names, std::string_view name) {
  for (int place = 0; !names.empty(); ++place) {
    if (detail::take_until(names, ' ') == name) return place;
  }
  return no_fit;
}

}  // namespace

int rank_as(std::string_view wanted, std::string_view column) {
  if (wanted == column) return 0;
  const std::string name = plain_name(wanted);
  const std::string given = plain_name(column);
  if (name == given) return 1;
  if (given.ends_with(name) &&
      std::ranges::count(name_prefixes, std::string_view(given).substr(0, given.size() - name.size())) > 0) {
    return 2;
  }
  for (const auto& [usual, others] : other_names) {
    if (const int place = usual == name ? place_in(others, given) : no_fit; place != no_fit) return 3 + place;
  }
  return no_fit;
}

int rank_as_time(std::string_view column) { return place_in(time_names, plain_name(column)); }

}  // namespace weir::replay
