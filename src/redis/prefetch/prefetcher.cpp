#include <array>
#include <mutex>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "redis/dispatch.hpp"
#include "redis/prefetch.hpp"
#include "redis/prefetch/heat.hpp"
#include "redis/prefetch/ledger.hpp"
#include "redis/prefetch/pool.hpp"
#include "system/spin.hpp"

namespace weir::redis {
namespace {

using detail::Fingerprint;

constexpr std::size_t shard_count = 64;
constexpr std::size_t pools_in_a_shard = 256;

Drawn answer_to(const Decide& decide) {
  const Want& want = decide.wants.front();
  const detail::Rule& rule = want.rule->rule();
  if (decide.passed) return {.standing = want.reading.standing_after(rule, decide.at, want.cost)};
  const Standing standing = want.reading.standing(rule, decide.at);
  if (const Micros paused_for = want.reading.paused_until - decide.at.now; paused_for > 0) {
    return {.result = Drawn::Result::paused, .wait = paused_for, .standing = standing};
  }
  const Micros wait = want.reading.plan(rule, decide.at, {.cost = want.cost, .ahead = want.ahead}).wait;
  return {.result = Drawn::Result::refused, .wait = std::max<Micros>(wait, 1), .standing = standing};
}

}  // namespace

struct alignas(64) Prefetcher::Shard {
  struct Hash {
    std::size_t operator()(Fingerprint key) const noexcept { return key.low; }
  };

  [[nodiscard]] auto pools_of(Fingerprint key) {
    const auto [first, last] = pools.equal_range(key);
    return std::ranges::subrange(first, last);
  }

  Pool* find(const Draw& draw) {
    for (auto& [key, pool] : pools_of(draw.key)) {
      if (&pool.rule() == draw.rule) return &pool;
    }
    return nullptr;
  }

  /// Null while the key is cold.
  Pool* find_or_warm(const Draw& draw, std::uint32_t weight, Micros now) {
    Pool* pool = find(draw);
    if (pool != nullptr || !heat.count_draw(draw.key, now) || pools.size() >= pools_in_a_shard) return pool;
    return &pools.emplace(draw.key, Pool(draw, weight, now))->second;
  }

  detail::SpinLock lock;
  /// One for each rule that a key is drawn under, so that a generous override's permits never serve a strict one.
  std::unordered_multimap<Fingerprint, Pool, Hash> pools;
  Heat heat;
  Ledger ledger;
};

Prefetcher::Prefetcher(Client& client, const detail::Timeline& time, std::uint32_t weight, Spent spent)
    : client_(&client), time_(&time), weight_(weight), spent_(std::move(spent)), shards_(shard_count) {}

Prefetcher::~Prefetcher() = default;

Prefetcher::Shard& Prefetcher::shard_of(Fingerprint key) { return shards_[key.high % shard_count]; }

bool Prefetcher::try_draw(const Draw& draw, Drawn& drawn) {
  Shard& shard = shard_of(draw.key);
  Chores chores;
  std::unique_lock hold(shard.lock);
  Pool* pool = shard.find(draw);
  const bool answered = pool != nullptr && pool->try_draw(draw, time_->now(), drawn, chores);
  hold.unlock();
  if (chores.any()) run(shard, pool, chores);
  return answered;
}

void Prefetcher::draw(const Draw& draw, std::function<void(const Drawn&)> done) {
  Shard& shard = shard_of(draw.key);
  std::unique_lock hold(shard.lock);
  const Micros now = time_->now();
  Pool* pool = shard.find_or_warm(draw, weight_, now);
  if (pool == nullptr) {
    hold.unlock();
    return draw_from_redis(draw, std::move(done));
  }
  Chores chores;
  if (Drawn drawn; pool->try_draw(draw, now, drawn, chores)) {
    chores.answers.emplace_back(std::move(done), drawn);
  } else {
    pool->enqueue(draw, std::move(done), now, chores);
  }
  hold.unlock();
  run(shard, pool, chores);
}

void Prefetcher::note_decided(const Draw& draw, const Take& outcome, Micros sent) {
  Shard& shard = shard_of(draw.key);
  Chores chores;
  std::unique_lock hold(shard.lock);
  const Micros now = time_->now();
  Pool* pool = shard.find_or_warm(draw, weight_, now);
  if (pool != nullptr) {
    pool->note_decided(outcome, sent, now, chores);
  } else if (outcome.taken < outcome.most) {
    shard.heat.count_refusal(draw.key);
  }
  hold.unlock();
  run(shard, pool, chores);
}

/// A key with no pool is decided just as it would be without prefetch.
void Prefetcher::draw_from_redis(const Draw& draw, std::function<void(const Drawn&)> done) {
  Decide step;
  step.tag = draw.tag;
  step.receipts = !draw.alone;
  step.wants.push_back({{draw.rule, std::string(draw.name)}, draw.cost, draw.ahead});
  dispatch(*client_, std::move(step), [this, key = draw.key, done = std::move(done)](Decide& decide, Fate fate) {
    if (fate != Fate::done)
      return done({.result = Drawn::Result::store_down, .standing{}, .maybe_taken = fate == Fate::unknown});
    Drawn drawn = answer_to(decide);
    Want& want = decide.wants.front();
    Shard& shard = shard_of(key);
    if (const std::lock_guard hold(shard.lock); !decide.passed) {
      shard.heat.count_refusal(key);
    } else if (decide.receipts) {
      drawn.batch = shard.ledger.add(
          {{want.rule, std::move(want.key)}, decide.tag, std::move(want.receipt), true, time_->now()});
    }
    if (decide.passed) spent_(*want.rule, key, want.cost);
    done(drawn);
  });
}

/// `pool` may have gone unless it is waiting for a report or a fetch.
void Prefetcher::run(Shard& shard, Pool* pool, Chores& chores) {
  if (chores.refund) dispatch(*client_, std::move(*chores.refund));
  if (chores.report) {
    dispatch(*client_, std::move(*chores.report), [this, &shard, pool](const Report& report, Fate fate) {
      const std::lock_guard hold(shard.lock);
      pool->hear(report, fate, time_->now());
    });
  }
  if (chores.fetch) {
    dispatch(*client_, std::move(*chores.fetch), [this, &shard, pool](const Take& take, Fate fate) {
      Chores next;
      std::unique_lock hold(shard.lock);
      const Micros now = time_->now();
      const bool charged = fate == Fate::done && take.taken > 0;
      const std::uint64_t lot = charged ? shard.ledger.add({take.target, take.tag, take.receipt, false, now}) : 0;
      pool->land(take, fate, lot, now, next);
      hold.unlock();
      run(shard, pool, next);
    });
  }
  for (const auto& [done, drawn] : chores.answers) done(drawn);
}

void Prefetcher::put_back(Fingerprint key, const Drawn& drawn, std::int64_t cost) {
  Shard& shard = shard_of(key);
  std::unique_lock hold(shard.lock);
  for (Pool& pool : shard.pools_of(key) | std::views::values) {
    if (pool.put_back(drawn.batch, cost)) return;
  }
  const Ledger::Entry* entry = shard.ledger.find(drawn.batch);
  if (entry == nullptr) return;
  Finish refund;
  refund.tag = entry->tag;
  refund.undo = entry->single;
  refund.differences.push_back({entry->target, entry->receipt, cost, 0});
  hold.unlock();
  dispatch(*client_, std::move(refund));
}

void Prefetcher::forget(Fingerprint key) {
  Shard& shard = shard_of(key);
  Chores chores;
  std::unique_lock hold(shard.lock);
  for (Pool& pool : shard.pools_of(key) | std::views::values) {
    pool.empty(chores);
    pool.forgive(time_->now());
  }
  hold.unlock();
  run(shard, nullptr, chores);
}

void Prefetcher::return_all() { sweep(true); }
void Prefetcher::tick() { sweep(false); }

void Prefetcher::sweep(bool everything) {
  struct Use {
    const ScriptRule* rule;
    Fingerprint key;
    std::int64_t count;
  };
  std::vector<Use> uses;
  std::vector<Finish> refunds;
  for (Shard& shard : shards_) {
    const std::lock_guard hold(shard.lock);
    const Micros now = time_->now();
    for (auto& [key, pool] : shard.pools) {
      Chores chores;
      everything ? pool.empty(chores) : pool.expire(now, chores);
      if (chores.refund) refunds.push_back(std::move(*chores.refund));
      if (const std::int64_t count = pool.collect_spent(); count > 0) uses.push_back({&pool.rule(), key, count});
    }
    std::erase_if(shard.pools, [now](const auto& entry) { return entry.second.idle(now); });
    shard.ledger.drop_old(now);
  }
  for (auto& refund : refunds) dispatch(*client_, std::move(refund));
  for (const Use& use : uses) spent_(*use.rule, use.key, use.count);
}

}  // namespace weir::redis
