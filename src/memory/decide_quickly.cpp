// The usual order: a plain acquire on keys that are all there, with state that fits their cells. It is worked
// out on copies, so a refusal locks nothing, and an admission holds its slots only to write them.

#include <type_traits>
#include <variant>

#include "engine/tally.hpp"
#include "memory/cell.hpp"
#include "memory/memory_backend.hpp"

namespace weir::detail {
namespace {

struct Draft {
  const Claim* claim;
  Found found;
  Cell cell;
};

struct Tried {
  Micros wait;
  Standing standing;
};

template <class Chosen>
Tried try_on(const Chosen& kernel, typename Chosen::State& state, Moment at, std::int64_t cost) {
  const Micros wait = kernel.plan(state, at, {.cost = cost}).wait;
  if (wait == 0) kernel.commit(state, at, cost);
  return {wait, kernel.standing(state, at)};
}

Tried try_on(const Bucket& bucket, Bucket::State& state, Moment at, std::int64_t cost) {
  const auto from = [&](auto level) -> Tried {
    if (!bucket.take(level, cost)) return {bucket.wait_at(level, cost), bucket.standing_at(level)};
    state = bucket.state_at(level, at.now);
    return {0, bucket.standing_at(level)};
  };
  const Wide level = bucket.level(state, at.now);
  if (Bucket::is_narrow(level | bucket.ticks(bucket.size))) [[likely]]
    return from(static_cast<Bucket::Narrow>(level));
  return from(level);
}

/// False if the cell is in another rule's terms.
template <class Chosen>
bool work_out(const Chosen& kernel, Draft& draft, std::size_t index, Moment at, Tally& tally) {
  if constexpr (!is_boxed_kernel<Chosen>) {
    const Rule& rule = *draft.claim->rule;
    if (std::is_same_v<Chosen, Bucket> && writer_of(draft.cell) != rule.id) [[unlikely]]
      return false;
    auto state = unpack(kernel, draft.cell);
    const auto [wait, standing] = try_on(kernel, state, at, draft.claim->cost);
    if (wait > 0) {
      tally.add_wait(index, rule, wait, standing);
    } else if (tally.passed()) {
      tally.allow(index, rule, standing);
      draft.cell = pack(kernel, state, rule.id);
    }
  }
  return true;
}

/// Locks all or none, and then writes them.
bool publish(const Draft* first, const Draft* last, auto when_locked) {
  for (const Draft* draft = first; draft != last; ++draft) {
    if (draft->found.slot->try_lock(draft->found.stamp)) [[likely]]
      continue;
    for (; first != draft; ++first) first->found.slot->unlock(first->found.stamp);
    return false;
  }
  when_locked();
  for (; first != last; ++first) first->found.slot->write_and_unlock(first->found.stamp, first->cell);
  return true;
}

}  // namespace

[[gnu::flatten]] bool MemoryBackend::decide_quickly(const Order& order, Judgement& judgement) {
  if (order.terms.action != Action::acquire || order.terms.hold != 0 || order.id || order.witness) return false;

  if (table_.outgrows_cache()) {
    for (const Claim& claim : order.claims) prefetch_probes(table_.page_for(claim.key), claim.key, 0, 3);
  }
  InlineList<Draft, bounds::max_limits> drafts;
  for (const Claim& claim : order.claims) {
    const Rule& rule = *claim.rule;
    const bool plain = claim.ahead == 0 && claim.cost <= rule.largest_quick_cost;
    if (!plain || may_be_paused(rule)) [[unlikely]]
      return false;
    const Found found = table_.find(claim.key);
    if (found.slot == nullptr) [[unlikely]]
      return false;
    drafts.emplace_back(&claim, found, found.slot->cell());
  }
  const Moment at = time_.read();

  Tally tally(judgement, order.enforced());
  std::size_t index = 0;
  for (Draft& draft : drafts) {
    const Rule& rule = *draft.claim->rule;
    const auto with = [&](const auto& kernel) { return work_out(kernel, draft, index, at, tally); };
    const bool current = draft.found.settled() && rule.successor.load() == nullptr;
    if (!current || !std::visit(with, rule.kernel)) [[unlikely]]
      return false;
    ++index;
  }

  if (tally.passed() && !publish(drafts.begin(), drafts.end(), [&] { note_change(); })) return false;
  tally.close();
  table_.tidy(at.now);
  return true;
}

}  // namespace weir::detail
