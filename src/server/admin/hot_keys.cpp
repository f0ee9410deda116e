#include "server/admin/hot_keys.hpp"

#include <algorithm>

#include "engine/request_checks.hpp"
#include "server/traffic.hpp"

namespace weir::server::admin {
namespace {

constexpr std::size_t hot_keys_in_all = 16'384;
constexpr std::size_t smallest_table = 64;
constexpr std::size_t largest_table = 1024;

std::uint64_t score(const HotKeys::Counts& counts, HotKeys::Measure measure) {
  return measure == HotKeys::Measure::requests ? counts.requests : counts.refused + counts.shadowed;
}

}  // namespace

void HotKeys::set_policies(const std::vector<Policy>& policies) {
  decltype(tables_) tables;
  for (const Policy& policy : policies) {
    for (const Limit& limit : policy.limits) {
      if (limit.per.empty()) continue;
      std::vector<Per>& pers = tables[policy.name].pers;
      const auto same = [&](const Per& other) { return std::ranges::is_permutation(other, limit.per); };
      if (std::ranges::none_of(pers, same)) pers.push_back(limit.per);
    }
  }
  const std::lock_guard lock(mutex_);
  table_size_ = std::clamp(hot_keys_in_all / (tables.size() + 1), smallest_table, largest_table);
  for (auto& [name, table] : tables) {
    const auto old = tables_.find(name);
    if (old == tables_.end() || old->second.pers != table.pers) continue;
    table.entries.swap(old->second.entries);
    if (table.entries.size() > table_size_) thin_out(table);
  }
  tables_.swap(tables);
}

void HotKeys::note(const Request& request, const Decision& decision, std::uint64_t weight) {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(request.policy);
  if (found == tables_.end()) return;
  for (std::size_t per = 0; per < found->second.pers.size(); ++per) {
    Entry* entry = entry_for(found->second, per, request.attrs);
    if (entry == nullptr) continue;
    for (Counts* counts : {&entry->total, &entry->by_spell[spell_ % spells]}) {
      counts->requests += weight;
      if (is_refusal(decision.reason())) counts->refused += weight;
      if (decision && decision.shadowed()) counts->shadowed += weight;
    }
  }
}

HotKeys::Entry* HotKeys::entry_for(Table& table, std::size_t per, const Attributes& attrs) const {
  std::size_t hash = per;
  for (const std::string& name : table.pers[per]) {
    const Attribute* attribute = detail::find_attribute(attrs, name);
    if (attribute == nullptr) return nullptr;
    hash = hash * 1'000'003 + std::hash<std::string_view>{}(attribute->value);
  }
  if (const auto known = table.entries.find(hash); known != table.entries.end()) return &known->second;

  if (table.entries.size() >= table_size_) thin_out(table);
  Entry& entry = table.entries[hash];
  entry.per = per;
  std::size_t room = longest_key;
  for (const std::string& name : table.pers[per]) {
    const std::string_view value = detail::find_attribute(attrs, name)->value;
    entry.cut = entry.cut || value.size() > room;
    room -= entry.values.emplace_back(value.substr(0, room)).size();
  }
  return &entry;
}

void HotKeys::thin_out(Table& table) const {
  std::vector<decltype(table.entries)::iterator> all;
  for (auto each = table.entries.begin(); each != table.entries.end(); ++each) all.push_back(each);
  auto kept_until = all.begin();
  for (const Measure measure : {Measure::requests, Measure::refusals}) {
    const auto begin = std::exchange(kept_until, kept_until + static_cast<std::ptrdiff_t>(table_size_ / 4));
    std::ranges::nth_element(begin, kept_until, all.end(), std::greater(),
                             [&](const auto& each) { return score(each->second.total, measure); });
  }
  std::for_each(kept_until, all.end(), [&](const auto& each) { table.entries.erase(each); });
}

void HotKeys::advance(std::int64_t second) {
  const std::lock_guard lock(mutex_);
  const std::int64_t now = second / spell_seconds;
  spell_ = std::max(spell_, now - static_cast<std::int64_t>(spells));
  while (spell_ < now) {
    ++spell_;
    for (auto& [name, table] : tables_) {
      for (auto& [hash, entry] : table.entries) {
        const Counts old = std::exchange(entry.by_spell[spell_ % spells], {});
        Counts& total = entry.total;
        total = {total.requests - old.requests, total.refused - old.refused, total.shadowed - old.shadowed};
      }
      std::erase_if(table.entries, [](const auto& each) { return each.second.total.requests == 0; });
    }
  }
}

std::vector<HotKeys::Key> HotKeys::top(std::string_view policy, Measure measure, std::size_t count) const {
  struct Candidate {
    std::uint64_t score;
    const decltype(tables_)::value_type* table;
    const Entry* entry;
  };
  const std::lock_guard lock(mutex_);
  std::vector<Candidate> best;
  for (const auto& table : tables_) {
    if (!policy.empty() && table.first != policy) continue;
    for (const auto& [hash, entry] : table.second.entries) {
      const std::uint64_t points = score(entry.total, measure);
      if (points == 0) continue;
      best.insert(std::ranges::upper_bound(best, points, std::greater(), &Candidate::score),
                  {points, &table, &entry});
      if (best.size() > count) best.pop_back();
    }
  }
  std::vector<Key> keys;
  for (const auto& [points, table, entry] : best) {
    Key key{.policy = table->first, .attrs = {}, .cut = entry->cut, .counts = entry->total};
    for (const std::string& name : table->second.pers[entry->per]) {
      key.attrs.emplace_back(name, entry->values[key.attrs.size()]);
    }
    keys.push_back(std::move(key));
  }
  return keys;
}

}  // namespace weir::server::admin
