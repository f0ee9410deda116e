#include "envoy/messages.hpp"

#include <algorithm>
#include <utility>

#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir::envoy {
namespace {

constexpr std::int64_t day = 86'400;
constexpr std::array<std::int64_t, unit_names.size()> unit_seconds{0,   1,        60,        3600,
                                                                   day, 30 * day, 365 * day, 7 * day};

void check(std::size_t size, std::size_t most, const char* whole, const char* parts) {
  if (size > most) throw TooLarge(std::string(whole) + " takes at most " + std::to_string(most) + ' ' + parts);
}

}  // namespace

void check_message_size(std::size_t bytes) { check(bytes, max_message_bytes, "a request", "bytes"); }
void check_descriptor_count(std::size_t count) { check(count, max_descriptors, "a request", "descriptors"); }
void check_entry_count(std::size_t count) { check(count, max_entries, "a descriptor", "entries"); }

std::chrono::seconds length_of(Unit unit) {
  return std::chrono::seconds{unit_seconds[static_cast<std::size_t>(unit)]};
}

Unit unit_of(std::chrono::microseconds length) {
  const auto same = [&](std::int64_t seconds) { return std::chrono::seconds{seconds} == length; };
  return unit_numbered(std::ranges::find_if(unit_seconds, same) - unit_seconds.begin());
}

Unit unit_numbered(std::int64_t number) {
  return number > 0 && std::cmp_less(number, unit_names.size()) ? static_cast<Unit>(number) : Unit::unknown;
}

std::int64_t Query::cost_of(const Descriptor& descriptor) const {
  const std::uint64_t addend = descriptor.hits.value_or(std::max(hits, 1U));
  return static_cast<std::int64_t>(std::min<std::uint64_t>(addend, bounds::max_count));
}

void Metadata::merge(const Metadata& other) {
  const auto own = std::ssize(children);  // the keys of one map all differ
  for (const Metadata& child : other.children) {
    const auto same = std::ranges::find(children.begin(), children.begin() + own, child.key, &Metadata::key);
    if (same == children.begin() + own) {
      children.push_back(child);
    } else if (same->kind == Kind::map && child.kind == Kind::map) {
      same->merge(child);
    }
  }
}

}  // namespace weir::envoy
