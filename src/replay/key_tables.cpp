#include "replay/key_tables.hpp"

#include <algorithm>
#include <random>
#include <tuple>

#include "engine/hasher.hpp"
#include "engine/request_checks.hpp"
#include "text/words.hpp"

namespace weir::replay {
namespace {

constexpr std::size_t longest_shown = 200;

}  // namespace

KeyHash hash_of_key(std::string_view text, KeyHash seed) {
  return std::max<KeyHash>(XXH3_64bits_withSeed(text.data(), text.size(), seed), 1);
}

[[gnu::flatten]] KeyHash hash_of_key(std::span<const std::string> names, const Attributes& attrs) {
  KeyHash hash = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const Attribute* found = detail::find_attribute(attrs, names[i]))
      hash = hash_of_key(found->value, hash + i);
  }
  return hash;
}

std::string text_of_key(std::span<const std::string> names, const Attributes& attrs) {
  std::string text;
  for (const std::string& name : names) {
    const Attribute* found = detail::find_attribute(attrs, name);
    if (&name != names.data()) text += ", ";
    text += found == nullptr ? "(none)" : found->value;
  }
  if (text.size() <= longest_shown) return text;
  std::size_t kept = longest_shown;
  while (kept > 0 && detail::continues_character(text[kept])) --kept;
  return text.substr(0, kept) + "...";
}

std::uint64_t scattering_factor() {
  static const std::uint64_t factor = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device) | 1U;
  }();
  return factor;
}

void TopKeys::drop_fewest() {
  std::vector<std::int64_t> bounds;
  table_.for_each([&](KeyHash /*key*/, const Entry& entry) { bounds.push_back(entry.count + entry.missed); });
  const auto middle = bounds.begin() + (std::ssize(bounds) / 2);
  std::ranges::nth_element(bounds, middle);
  most_dropped_ = *middle;
  table_.keep_if([&](KeyHash /*key*/, const Entry& entry) { return entry.count + entry.missed > most_dropped_; });
}

Affected TopKeys::summary(const KeySample<std::int64_t>* requests) const {
  std::vector<std::pair<KeyHash, const Entry*>> entries;
  table_.for_each([&](KeyHash key, const Entry& entry) { entries.emplace_back(key, &entry); });
  const auto last = entries.begin() + std::min<std::ptrdiff_t>(std::ssize(entries), listed_keys);
  std::ranges::partial_sort(entries, last, {}, [](const auto& each) {
    return std::tuple(-each.second->count, std::string_view(each.second->text), each.first);
  });

  Affected affected{.keys = distinct_.count(), .keys_estimated = !distinct_.exact(), .undercount = most_dropped_};
  if (requests != nullptr) {
    affected.all_keys = std::max(requests->count(), affected.keys);
    affected.keys_estimated |= !requests->exact();
  }
  for (const auto& [key, entry] : std::span(entries.begin(), last)) {
    const std::int64_t* made = requests == nullptr ? nullptr : requests->followed().find(key);
    affected.top.push_back({entry->text, entry->count, made == nullptr ? 0 : *made});
  }
  return affected;
}

}  // namespace weir::replay
