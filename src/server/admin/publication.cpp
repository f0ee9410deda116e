#include "server/admin/publication.hpp"

#include <charconv>

#include "text/words.hpp"

namespace weir::server::admin {
namespace {

constexpr std::size_t longest_field = 256;
constexpr std::size_t most_replaced = 1000;

std::string take_field(std::string_view& text, char separator = '\n') {
  return std::string(detail::take_until(text, separator).substr(0, longest_field));
}

}  // namespace

Publication Publication::parse(std::string_view text) {
  Publication publication{.stamp = take_field(text)};
  const std::string time = take_field(text);
  std::from_chars(time.data(), time.data() + time.size(), publication.time);
  std::string_view ids = detail::take_until(text, '\n');
  while (!ids.empty() && publication.replaces.size() < most_replaced) {
    publication.replaces.push_back(take_field(ids, ' '));
  }
  publication.from = take_field(text);
  publication.rules = text;
  return publication;
}

std::string Publication::text() const {
  std::string ids;
  for (const std::string& id : replaces) ids += id + ' ';
  return stamp + '\n' + std::to_string(time) + '\n' + ids + '\n' + from + '\n' + rules;
}

Card Card::parse(std::string_view text) {
  return {
      .rules = take_field(text), .state = take_field(text), .stamp = take_field(text), .name = take_field(text)};
}

std::string Card::text() const { return rules + '\n' + state + '\n' + stamp + '\n' + name; }

}  // namespace weir::server::admin
