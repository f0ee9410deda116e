#include "engine/ready_limit.hpp"

#include <algorithm>

#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr Fingerprint missing_value{1, 0};
constexpr std::array from_the_top{Priority::high, Priority::normal, Priority::low};

/// Odd, and the same for the same words in any order.
std::uint64_t condition_of(const Override& override, const Hasher& hasher) {
  std::uint64_t sum = override.name.empty() ? 0 : hasher(override.name).low;
  if (override.during) sum += hasher(override.during->text()).low;
  for (const Match& match : override.when) {
    for (const std::string& pattern : match.any_of)
      sum += hasher.join(hasher(match.attribute), hasher(pattern)).low;
  }
  return sum | 1U;
}

/// Needs no secret, since every node must agree on it.
std::uint64_t public_hash(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

bool keeps_more_from(Priority priority, Reserve reserve) {
  return priority != Priority::high && (priority == Priority::low ? reserve.normal : reserve.high) > Portion{};
}

/// A request of any priority can always have one permit.
Algorithm left_for(Priority priority, const Algorithm& whole, Reserve reserve) {
  const std::int64_t size = whole.size();
  if (size == 0 || priority == Priority::high) return whole;
  const std::int64_t kept = reserve.high.of(size) + (priority == Priority::low ? reserve.normal.of(size) : 0);
  const std::int64_t left = std::max<std::int64_t>(size - kept, 1);
  if (left == size) return whole;
  if (whole.kind() == Algorithm::Kind::token_bucket) return whole.burst(left);
  return whole.kind() == Algorithm::Kind::leaky_bucket ? whole.queue(left - 1) : with_count(whole, left);
}

std::chrono::sys_seconds wall_of(Moment at) {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::sys_time<Duration>{Duration{at.now + at.skew}});
}

bool holds(const std::optional<Schedule>& during, Moment at) { return !during || during->contains(wall_of(at)); }

/// Zero for a rate.
Duration lease_in(const Algorithm& algorithm) {
  if (algorithm.kind() != Algorithm::Kind::concurrency) return {};
  return algorithm.options().lease.value_or(Duration{default_lease});
}

/// A ticket cannot be renewed once any of its slots has lapsed, and ends with the last, so a shadow's slots must
/// last as long as whatever else it stands for.
Duration least_shadow_lease(const Policy& policy) {
  Duration longest{policy.breaker ? default_lease : 0};
  for (const Limit& limit : policy.limits) {
    if (limit.shadow) continue;
    longest = std::max(longest, lease_in(limit.algorithm));
    for (const Override& override : limit.overrides)
      longest = std::max(longest, lease_in(override.algorithm.inheriting(limit.algorithm)));
  }
  return longest;
}

void complete_specs(const Policy& policy, const Limit& limit, std::span<RuleSpec> specs) {
  const auto slides = [](const RuleSpec& spec) { return spec.algorithm.kind() == Algorithm::Kind::sliding_window; };
  Micros keep = 0;
  for (const RuleSpec& spec : specs) keep = std::max(keep, slides(spec) ? effective_period(spec.algorithm) : 0);
  Sharing sharing{limit.per, limit.adaptive ? Scope::node : limit.scope, limit.prefetch, policy.on_store_failure};
  if (limit.shadow && sharing.on_failure == OnStoreFailure::deny) sharing.on_failure = OnStoreFailure::allow;
  std::ranges::sort(sharing.per);
  const Duration least_lease = limit.shadow ? least_shadow_lease(policy) : Duration{};
  for (RuleSpec& spec : specs) {
    if (const Duration own = lease_in(spec.algorithm); own > Duration{} && own < least_lease)
      spec.algorithm = spec.algorithm.lease(least_lease);
    spec.keep = slides(spec) ? keep : 0;
    spec.sharing = sharing;
  }
}

}  // namespace

const RulesByPriority& Ladder::at(std::int64_t count) {
  if (const auto* latest = latest_.load(); latest != nullptr && latest->first == count) return latest->second;
  const std::lock_guard lock(mutex_);
  auto rung = rungs_.find(count);
  if (rung == rungs_.end()) {
    RulesByPriority rules{};
    RuleSpec spec = written_;
    spec.condition = RuleSpec::adapted;
    for (const Priority priority : from_the_top) {
      spec.algorithm = left_for(priority, with_count(written_.algorithm, count), reserve_);
      rules.at(static_cast<std::size_t>(priority)) = &backend_.intern(spec);
    }
    rung = rungs_.emplace(count, rules).first;
  }
  latest_ = &*rung;
  return rung->second;
}

ReadyLimit::ReadyLimit(const Policy& policy, const Limit& limit, const Hasher& hasher, std::vector<RuleSpec>& specs)
    : per(limit.per),
      name(limit.name),
      if_missing(limit.shadow && limit.if_missing == IfMissing::error ? IfMissing::skip : limit.if_missing),
      shadow(limit.shadow),
      plain(limit.when.empty() && limit.overrides.empty() && !limit.during && !limit.shadow && !limit.adaptive &&
            limit.reserve.high == Portion{} && limit.reserve.normal == Portion{}),
      scheduled(limit.during.has_value()),
      when(limit.when),
      during(limit.during),
      reserve(limit.reserve),
      sample_seed(public_hash(limit.name, public_hash(policy.name, 0))) {
  std::ranges::sort(per);
  const std::size_t first = specs.size();
  const auto add_specs = [&](std::uint64_t condition, const Algorithm& algorithm) {
    specs.push_back({policy.name, name, condition, algorithm});
    for (const Priority priority : from_the_top) {
      if (!keeps_more_from(priority, reserve)) continue;
      const std::uint64_t own = hasher.join({condition, 0}, {static_cast<std::uint64_t>(priority), 0}).low | 1U;
      specs.push_back({policy.name, name, own, left_for(priority, algorithm, reserve)});
    }
  };
  add_specs(0, limit.algorithm);

  std::int64_t sampled = 0;
  std::vector<Condition> conditions;
  for (const Override& override : limit.overrides) {
    conditions.push_back(override.when);
    add_specs(condition_of(override, hasher), override.algorithm.inheriting(limit.algorithm));
    Variant& variant = variants.emplace_back(Variant{.during = override.during, .name = override.name});
    scheduled = scheduled || override.during;
    if (!override.sample) continue;
    variant.sample_from = sampled;
    variant.sample_to = sampled += override.sample->millionths;
  }
  override_conditions = MatcherList(conditions);
  variants.push_back({.name = "default"});
  complete_specs(policy, limit, std::span(specs).subspan(first));
  if (limit.adaptive) written_ = specs[first];
}

void ReadyLimit::take_rules(const Rule* const*& next) {
  const auto take = [&](Variant& variant) {
    const Rule* taken = *next++;
    for (const Priority priority : from_the_top) {
      if (keeps_more_from(priority, reserve)) taken = *next++;
      variant.rules.at(static_cast<std::size_t>(priority)) = taken;
    }
  };
  take(variants.back());
  std::for_each(variants.begin(), variants.end() - 1, take);
  rule = &variants.back().whole();
}

void ReadyLimit::carry_on(const Limit& limit, const ReadyLimit* before, Backend& backend,
                          const std::function<LoadMeter()>& new_meter) {
  refusals = before != nullptr ? before->refusals : std::make_shared<Counters<reason_count>>();
  const auto is_named = [](const Override& override) { return !override.name.empty(); };
  if (std::ranges::any_of(limit.overrides, is_named)) {
    std::map<std::string_view, std::shared_ptr<Counters<2>>> old;
    for (const Variant& variant : before == nullptr ? std::span<const Variant>() : before->variants)
      old.emplace(variant.name, variant.counts);
    for (Variant& variant : variants) {
      if (variant.name.empty()) continue;
      variant.counts = old[variant.name] ? old[variant.name] : std::make_shared<Counters<2>>();
    }
  }
  if (!written_) return;
  const bool goes_on = before != nullptr && before->governor && before->governor->carry_on(limit);
  governor = goes_on ? before->governor : std::make_shared<Governor>(limit, new_meter, backend.timeline().now());
  ladder = std::make_unique<Ladder>(backend, *written_, reserve);
}

LimitExplanation::Use ReadyLimit::use_for(const Attributes& attrs, Moment at) const {
  using Use = LimitExplanation::Use;
  if (!when.matches(attrs)) return Use::other_condition;
  return holds(during, at) ? Use::applies : Use::other_hours;
}

std::size_t ReadyLimit::variant_for(const Attributes& attrs, Moment at) const {
  if (variants.size() == 1) return 0;
  std::int64_t position = -1;
  const auto is_met = [&](std::size_t index) {
    const Variant& variant = variants[index];
    if (!holds(variant.during, at)) return false;
    if (variant.sample_to - variant.sample_from == Portion::whole) return true;
    if (position < 0) position = sample_position(attrs);
    return position >= variant.sample_from && position < variant.sample_to;
  };
  return override_conditions.first(attrs, std::cref(is_met));
}

std::int64_t ReadyLimit::sample_position(const Attributes& attrs) const {
  std::uint64_t hash = sample_seed;
  for (const std::string& attribute : per) {
    const Attribute* given = find_attribute(attrs, attribute);
    hash = public_hash(given == nullptr ? "" : given->value, hash);
  }
  return static_cast<std::int64_t>(hash % Portion::whole);
}

/// Every refusal asks, and finding out means looking through a day's minutes, so an answer is kept for its second.
Micros ReadyLimit::steady_for(Moment at) const {
  const std::chrono::sys_seconds second = wall_of(at);
  const std::uint64_t mark = static_cast<std::uint32_t>(second.time_since_epoch().count());
  std::uint64_t known = steady_->load(std::memory_order_relaxed);
  if (known == 0 || known >> 32U != mark) {
    known = mark << 32U | static_cast<std::uint64_t>((steady_until(second) - second).count());
    steady_->store(known, std::memory_order_relaxed);
  }
  const Duration until = second.time_since_epoch() + std::chrono::seconds{static_cast<std::uint32_t>(known)};
  return until.count() - at.now - at.skew;
}

std::chrono::sys_seconds ReadyLimit::steady_until(std::chrono::sys_seconds time) const {
  auto soonest = during ? during->steady_until(time) : std::chrono::sys_seconds::max();
  for (const Variant& variant : variants) {
    if (variant.during) soonest = std::min(soonest, variant.during->steady_until(time));
  }
  return soonest;
}

std::optional<Fingerprint> ReadyLimit::joined_key_of(const Attributes& attrs, const Hasher& hasher) const {
  Fingerprint key;
  for (const std::string& attribute : per) {
    const Attribute* given = find_attribute(attrs, attribute);
    if (given == nullptr && if_missing != IfMissing::share) return std::nullopt;
    key = hasher.join(key, given == nullptr ? missing_value : hasher(given->value));
  }
  return key;
}

const std::string& ReadyLimit::missing_from(const Attributes& attrs) const {
  return *std::ranges::find_if(per,
                               [&](const std::string& each) { return find_attribute(attrs, each) == nullptr; });
}

void ReadyLimit::throw_missing(const Attributes& attrs) const {
  throw BadRequest("attribute " + quote(missing_from(attrs)) + " is missing; limit " + quote(name) +
                   " counts by it");
}

}  // namespace weir::detail
