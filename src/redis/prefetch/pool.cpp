// Answering draws. pool_fetch.cpp keeps the stock up.

#include "redis/prefetch/pool.hpp"

#include <algorithm>

namespace weir::redis {
namespace {

/// Shares change, so a caller that is held to one is not sent away for longer.
constexpr Micros longest_wait_for_share = 500'000;
constexpr Micros idle_life = 2'000'000;

}  // namespace

Pool::Pool(const Draw& draw, std::uint32_t weight, Micros now)
    : target_{draw.rule, std::string(draw.name)},
      tag_(draw.tag),
      weight_(weight),
      demand_(now),
      allowance_(draw.rule->rule(), now),
      report_due_(now) {}

bool Pool::try_draw(const Draw& draw, Micros now, Drawn& drawn, Chores& chores) {
  if (draw.in_slow_line) slow_line_until_ = now + shelf_life;
  const bool others_first = !queue_.empty();
  if (others_first && !draw.in_slow_line) return false;
  if (!others_first) drop_stock(now, chores);
  const Need need{draw.cost, draw.ahead};
  if (lacking(need) <= 0) {
    if (others_first) return false;
    drawn = serve(need, now);
    if (stock_.count() <= batch_ / 2 && !fetch_ && now >= refill_from_) refill(draw.cost, now, chores);
  } else if ((!fetch_ || draw.in_slow_line) && !worth_asking(need, now)) {
    drawn = refuse(need, now);
  } else {
    return false;
  }
  if (now >= report_due_) report(now, chores);
  return true;
}

void Pool::enqueue(const Draw& draw, DrawDone done, Micros now, Chores& chores) {
  queue_.push_back({{draw.cost, draw.ahead}, now, std::move(done)});
  if (!fetch_) fetch_for_queue(now, chores);
  if (now >= report_due_) report(now, chores);
}

bool Pool::put_back(std::uint64_t lot, std::int64_t cost) {
  if (!stock_.put_back(lot, cost)) return false;
  demand_.count(-cost);
  spent_ -= cost;
  return true;
}

/// When Redis should have that many more, as far as the last fetch could tell.
Micros Pool::available_at(std::int64_t permits) const {
  if (!news_) return 0;
  const std::int64_t cost = std::clamp<std::int64_t>(permits, 1, rule().rule().size);
  const Ask ask{.cost = cost, .ahead = news_->taken + std::max<std::int64_t>(permits - cost, 0)};
  const Micros wait = news_->reading.plan(rule().rule(), news_->at, ask).wait;
  return wait == 0 ? 0 : news_->sent + std::max(wait, news_->rest);
}

bool Pool::worth_asking(Need need, Micros now) const {
  if (lacking(need) > rule().rule().size) return false;
  if (fresh(now) && now < std::max(news_->paused_until, available_at(lacking(need)))) return false;
  return allowance_.wait(std::max(batch_, need.cost), now) == 0;
}

Standing Pool::standing(Micros now) const {
  if (!news_) return {};
  return {.remaining = std::min(news_->standing.remaining + stock_.count(), rule().rule().size),
          .reset_after = std::max<Micros>(news_->sent + news_->standing.reset_after - now, 0)};
}

Drawn Pool::serve(Need need, Micros now) {
  demand_.count(need.cost);
  spent_ += need.cost;
  const std::uint64_t lot = stock_.take(need.cost);
  return {.standing = standing(now), .batch = lot};
}

Drawn Pool::refuse(Need need, Micros now) {
  demand_.count_refused(need.cost);
  Drawn drawn{.result = Drawn::Result::refused, .standing = standing(now)};
  if (news_ && now < news_->paused_until) {
    drawn.result = Drawn::Result::paused;
    drawn.wait = news_->paused_until - now;
  } else {
    const Micros for_share = std::min(allowance_.wait(std::max(batch_, need.cost), now), longest_wait_for_share);
    drawn.wait = std::max<Micros>({available_at(lacking(need)) - now, for_share, 1});
    drawn.standing.remaining = std::min(drawn.standing.remaining, need.ahead + need.cost - 1);
  }
  return drawn;
}

void Pool::answer_queue(Micros now, Chores& chores) {
  std::vector<Waiting> unanswered;
  for (Waiting& waiting : queue_) {
    // A permit that was good when its caller came is as good as one that Redis had granted it then.
    drop_stock(waiting.since, chores);
    if (lacking(waiting.need) <= 0) {
      chores.answers.emplace_back(std::move(waiting.done), serve(waiting.need, now));
    } else if (waiting.asked_for || !worth_asking(waiting.need, now)) {
      chores.answers.emplace_back(std::move(waiting.done), refuse(waiting.need, now));
    } else {
      unanswered.push_back(std::move(waiting));
    }
  }
  queue_ = std::move(unanswered);
  if (!queue_.empty()) fetch_for_queue(now, chores);
}

void Pool::expire(Micros now, Chores& chores) {
  if (queue_.empty()) drop_stock(now, chores);
}

std::int64_t Pool::collect_spent() { return spent_ > 0 ? std::exchange(spent_, 0) : 0; }

bool Pool::idle(Micros now) const {
  return !fetch_ && !reporting_ && stock_.count() == 0 && now - report_due_ >= idle_life;
}

}  // namespace weir::redis
