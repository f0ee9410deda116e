#include "server/gateway/head.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "routes/source.hpp"
#include "routes/text.hpp"
#include "server/gateway/append.hpp"
#include "text/units.hpp"
#include "weir/error.hpp"

namespace weir::server::gateway {
namespace {

constexpr std::size_t most_connection_words = 32;
constexpr std::size_t most_recycled = 4 * 1024;

constexpr auto known_roles = std::to_array<std::pair<std::string_view, Role>>({
    {"connection", Role::connection},
    {"content-length", Role::hop},
    {"expect", Role::expect},
    {"forwarded", Role::forwarded},
    {"host", Role::host},
    {"keep-alive", Role::hop},
    {"proxy-authenticate", Role::hop},
    {"proxy-authorization", Role::hop},
    {"proxy-connection", Role::hop},
    {"te", Role::hop},
    {"transfer-encoding", Role::hop},
    {"upgrade", Role::upgrade},
    {"x-forwarded-for", Role::forwarded},
    {"x-forwarded-host", Role::forwarded},
    {"x-forwarded-proto", Role::forwarded},
    {"x-real-ip", Role::forwarded_other},
});

/// Many servers read `_` as `-`, so such a spelling has the same role.
Role role_of(std::string_view name) {
  const char initial = static_cast<char>(name.front() | ' ');
  for (const auto& [known, role] : known_roles) {
    if (known.size() == name.size() && known.front() == initial && routes::same_header(known, name)) return role;
  }
  constexpr std::string_view family = "x-forwarded-";
  const bool in_family = initial == 'x' && routes::same_header(name.substr(0, family.size()), family);
  return in_family ? Role::forwarded_other : Role::other;
}

}  // namespace

void recycle(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > most_recycled) buffer.shrink_to_fit();
}

void Fields::add(std::string_view name, std::string_view value) {
  if (fields_.size() == max_count) throw TooLarge("there are over " + std::to_string(max_count) + " headers");
  const auto narrow = [](std::size_t size) { return static_cast<std::uint32_t>(size); };
  const Role role = role_of(name);
  fields_.push_back({role, narrow(text_.size()), narrow(name.size()), narrow(name.size() + value.size() + 4)});
  append(text_, name, ": ", value, "\r\n");
  while (role == Role::connection && !value.empty()) {
    if (connection_words_.size() == most_connection_words) throw TooLarge("Connection lists too many headers");
    connection_words_.emplace_back(routes::take_last(value));
  }
}

void Fields::clear() {
  recycle(text_);
  fields_.clear();
  connection_words_.clear();
}

std::string_view Fields::find(std::string_view wanted) const {
  std::string_view found;
  for (const Field& field : fields_) {
    if (detail::same_word(name(field), wanted)) found = value(field);
  }
  return found;
}

bool Fields::connection_has(std::string_view word) const {
  return std::ranges::any_of(connection_words_, [word](const std::string& listed) {
    return listed.size() == word.size() && detail::same_word(listed, word);
  });
}

bool Fields::upgrades_to_websocket() const {
  return connection_has("upgrade") && detail::same_word(find("Upgrade"), "websocket");
}

}  // namespace weir::server::gateway
