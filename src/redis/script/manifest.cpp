#include "redis/script/manifest.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <variant>

#include "redis/script/boundaries.hpp"
#include "redis/script/bytes.hpp"

namespace weir::redis {
namespace {

using detail::Bucket;
using detail::Wide;

/// As whole microseconds and the ticks left over. Anything past the deepest debt is as good as that.
void write_ticks(ByteWriter& out, const Bucket& bucket, Wide ticks) {
  ticks = std::min(ticks, bucket.tick_at(2 * bounds::max_debt.count()));
  const auto whole = static_cast<Micros>(detail::divide(ticks, bucket.ticks_per_micro));
  out.numbers(whole, static_cast<std::int64_t>(ticks - bucket.tick_at(whole)));
}

/// The highest level at which the ask passes and what it adds, so that the script need not multiply; then how to
/// know a value at this rate.
void write_bucket_sums(ByteWriter& out, const Bucket& bucket, const RuleAsk& ask) {
  const std::int64_t spare = bucket.size - ask.ahead - ask.cost;
  const Wide patience = bucket.tick_at(ask.max_delay);
  if (spare < 0 || (bucket.leaky && patience < bucket.ticks(ask.ahead))) {
    out.numbers(-1, 0);
  } else {
    const Wide room = bucket.ticks(spare);
    write_ticks(out, bucket, bucket.leaky ? std::min(room, patience - bucket.ticks(ask.ahead)) : room);
  }
  write_ticks(out, bucket, bucket.ticks(ask.cost));
  out.numbers(bucket.ticks_per_micro, ask.rule->settled_after());
  out.byte(narrow_bucket).integer<3>(bucket.ticks_per_micro).integer<6>(bucket.ticks_per_permit);
}

}  // namespace

bool is_narrow_bucket(const detail::Rule& rule) {
  const Bucket* bucket = std::get_if<Bucket>(&rule.kernel);
  return bucket != nullptr && bucket->ticks_per_micro >> 24U == 0;
}

Manifest::Manifest(std::size_t expected_keys) : places_(std::bit_ceil(4 * expected_keys + 4)) {
  keys_.reserve(expected_keys);
}

std::uint32_t& Manifest::place_of(std::string_view name) {
  for (std::size_t at = std::hash<std::string_view>{}(name);; ++at) {
    std::uint32_t& place = places_[at & (places_.size() - 1)];
    if (place == 0 || keys_[place - 1].name == name) return place;
  }
}

Manifest::Key& Manifest::key(std::string_view name, bool is_string) {
  if (2 * keys_.size() >= places_.size()) {
    places_.assign(4 * places_.size(), 0);
    for (std::uint32_t index = 0; index < keys_.size(); ++index) place_of(keys_[index].name) = index + 1;
  }
  ++(is_string ? uses_.strings : uses_.others);
  std::uint32_t& place = place_of(name);
  if (place == 0) {
    const auto others = static_cast<int>(keys_.size() - strings_);
    keys_.push_back({name, is_string ? static_cast<int>(++strings_) : -others - 1});
    place = static_cast<std::uint32_t>(keys_.size());
  }
  return keys_[place - 1];
}

Manifest::Key& Manifest::key(const Target& target) {
  const detail::Rule& rule = target.rule->rule();
  return key(target.key, !rule.is_concurrency() && !std::holds_alternative<detail::SlidingLog>(rule.kernel));
}

Manifest::Keys Manifest::keys(const std::vector<Want>& wants) {
  if (keys_.size() + wants.size() > keys_.capacity()) keys_.reserve(2 * keys_.size() + wants.size());
  Keys found;
  for (const Want& want : wants) found.push_back(&key(want));
  return found;
}

std::size_t Manifest::argument_of(const ScriptRule* rule) {
  const auto found = std::ranges::find(rules_, rule, &ListedRule::rule);
  if (found != rules_.end()) return found->argument;
  rules_.push_back({rule, next_argument_});
  next_argument_ += grid_of(rule->rule()) == nullptr ? 1 : 2;
  return rules_.back().argument;
}

std::size_t Manifest::ask(const RuleAsk& ask) {
  for (std::size_t number = asks_.size(); number-- > 0;) {
    if (asks_[number].first == ask) return number;
  }
  asks_.emplace_back(ask, argument_of(ask.rule));
  return asks_.size() - 1;
}

void Manifest::list_keys(std::vector<std::string_view>& names) const {
  names.assign(std::max<std::size_t>(keys_.size(), 1), spare_key_);
  for (const Key& key : keys_) names[(key.number > 0 ? key.number : strings_ - key.number) - 1] = key.name;
}

void Manifest::write_asks(std::string& text) const {
  constexpr std::size_t bucket_sums_size = 58;
  ByteWriter out(text);
  for (const auto& [ask, argument] : asks_) {
    if (const Bucket* bucket = std::get_if<Bucket>(&ask.rule->rule().kernel)) {
      write_bucket_sums(out, *bucket, ask);
    } else {
      text.append(bucket_sums_size, '\0');
    }
    out.integer<2>(argument).byte(ask.priority).numbers(ask.cost, ask.ahead, ask.max_delay, ask.life);
  }
}

}  // namespace weir::redis
