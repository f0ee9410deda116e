// What a pool asks of Redis, and what it makes of the replies.

#include <algorithm>

#include "redis/prefetch/pool.hpp"

namespace weir::redis {
namespace {

constexpr Micros report_period = 200'000;
constexpr Micros roster_life = 1'000'000;
/// No limit's key can end so.
constexpr const char* roster_suffix = "%nodes";

}  // namespace

/// A whole number of such costs, and 0 if the demand or the limit is too small to take any ahead. A slow line
/// needs the permits left in Redis, whoever else is fetching.
void Pool::size_batch(std::int64_t cost, Micros now) {
  const double most = now < slow_line_until_ ? 0 : allowance_.largest_batch();
  batch_ = static_cast<std::int64_t>(std::min(demand_.expected(now), most)) / cost * cost;
}

void Pool::refill(std::int64_t cost, Micros now, Chores& chores) {
  size_batch(cost, now);
  if (batch_ < 2 * cost || stock_.count() > batch_ / 2) return;
  const Micros available = fresh(now) ? std::min(available_at(cost), news_->sent + shelf_life) : 0;
  refill_from_ = std::max(available, now + std::min(allowance_.wait(batch_, now), shelf_life));
  if (now >= refill_from_) fetch(cost, batch_, now, chores);
}

void Pool::fetch_for_queue(Micros now, Chores& chores) {
  const std::int64_t size = rule().rule().size;
  std::int64_t least = size;
  std::int64_t most = 0;
  std::int64_t before = 0;
  for (Waiting& waiting : queue_) {
    waiting.asked_for = true;
    least = std::min(least, lacking(waiting.need));
    most = std::max(most, before + lacking(waiting.need));
    before = std::min(before + waiting.need.cost, size + stock_.count());
  }
  const std::int64_t cost = queue_.back().need.cost;
  size_batch(cost, now);
  fetch(std::max<std::int64_t>(least, 1), most + std::max<std::int64_t>(batch_ - cost, 0), now, chores);
}

void Pool::fetch(std::int64_t least, std::int64_t most, Micros now, Chores& chores) {
  fetch_ = {.sent = now};
  chores.fetch = std::make_unique<Take>();
  chores.fetch->tag = tag_;
  chores.fetch->target = target_;
  chores.fetch->least = least;
  chores.fetch->most = std::clamp(allowance_.cut(most, now), least, rule().rule().size);
}

void Pool::land(const Take& take, Fate fate, std::uint64_t lot, Micros now, Chores& chores) {
  const Fetch fetch = *std::exchange(fetch_, std::nullopt);
  if (fate != Fate::done) {
    refill_from_ = now + batch_span;
    for (Waiting& waiting : std::exchange(queue_, {})) {
      chores.answers.emplace_back(
          std::move(waiting.done),
          Drawn{.result = Drawn::Result::store_down, .standing{}, .maybe_taken = fate == Fate::unknown});
    }
    return;
  }
  if (!fetch.outdated) {
    note_news(take, fetch.sent, allowance_.time_to_gather(batch_ - take.least), chores);
    if (take.taken > 0) add_stock(take, lot);
  } else if (take.taken > 0) {
    give_back({.taken = take.taken, .left = take.taken, .receipt = take.receipt}, chores);
  }
  answer_queue(now, chores);
}

void Pool::note_decided(const Take& outcome, Micros sent, Micros now, Chores& chores) {
  outcome.taken < outcome.most ? demand_.count_refused(outcome.least) : demand_.count(outcome.taken);
  note_news(outcome, sent, 0, chores);
  if (now >= report_due_) report(now, chores);
}

/// Times count from when the call was sent, which is no later than Redis saw it.
void Pool::note_news(const Take& take, Micros sent, Micros rest, Chores& chores) {
  const detail::Rule& limit = rule().rule();
  const Reading& reading = take.reading;
  const Micros paused_for = reading.paused_until - take.at.now;
  news_ = {.sent = sent,
           .at = take.at,
           .reading = reading,
           .taken = take.taken,
           .standing = take.taken > 0 ? reading.standing_after(limit, take.at, take.taken)
                                      : reading.standing(limit, take.at),
           .paused_until = paused_for > 0 ? sent + paused_for : 0,
           .rest = rest};
  if (paused_for > 0) return drop_stock(detail::never, chores);
  allowance_.spend(take, news_->standing.reset_after, sent);
}

void Pool::add_stock(const Take& take, std::uint64_t lot) {
  const bool fixed = rule().rule().info.kind == Algorithm::Kind::fixed_window;
  const Micros life = fixed ? std::min(shelf_life, news_->standing.reset_after) : shelf_life;
  stock_.add({lot, take.taken, take.taken, news_->sent + life, take.receipt, allowance_.window()});
}

void Pool::report(Micros now, Chores& chores) {
  report_due_ = now + report_period;
  const double claim = demand_.claim(now, rate_of(rule().rule()));
  if (std::exchange(reporting_, true)) return;
  chores.report = std::make_unique<Report>();
  chores.report->tag = tag_;
  chores.report->key = target_.key + roster_suffix;
  chores.report->own = {weight_, claim};
  chores.report->life = roster_life;
}

void Pool::hear(const Report& report, Fate fate, Micros now) {
  reporting_ = false;
  if (fate == Fate::done)
    allowance_.set_fraction(fair_fraction(weight_, report.others, rate_of(rule().rule())), now);
}

void Pool::empty(Chores& chores) {
  drop_stock(detail::never, chores);
  news_.reset();
  refill_from_ = 0;
  if (fetch_) fetch_->outdated = true;
  for (Waiting& waiting : queue_) waiting.asked_for = false;
}

void Pool::drop_stock(Micros time, Chores& chores) {
  stock_.expire(time, [&](const Stock::Lot& lot) { give_back(lot, chores); });
}

void Pool::give_back(const Stock::Lot& lot, Chores& chores) {
  allowance_.refund(lot.left, lot.window);
  if (!chores.refund) {
    chores.refund = std::make_unique<Finish>();
    chores.refund->tag = tag_;
  }
  chores.refund->differences.push_back({target_, lot.receipt, lot.taken, lot.taken - lot.left});
}

}  // namespace weir::redis
