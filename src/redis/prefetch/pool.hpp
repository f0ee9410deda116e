#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "redis/prefetch.hpp"
#include "redis/prefetch/share.hpp"
#include "redis/prefetch/stock.hpp"

namespace weir::redis {

/// How long permits and news from Redis are good for, from when they were asked for.
inline constexpr Micros shelf_life = 100'000;

using DrawDone = std::function<void(const Drawn&)>;

/// What a pool needs done once its lock is released, in this order.
struct Chores {
  [[nodiscard]] bool any() const { return refund || report || fetch || !answers.empty(); }

  std::unique_ptr<Finish> refund;
  std::unique_ptr<Report> report;  ///< its result goes to hear()
  std::unique_ptr<Take> fetch;     ///< its result goes to land()
  std::vector<std::pair<DrawDone, Drawn>> answers;
};

/// One hot key under one rule. It has no lock, clock or I/O.
class Pool {
 public:
  Pool(const Draw& draw, std::uint32_t weight, Micros now);

  [[nodiscard]] const ScriptRule& rule() const { return *target_.rule; }

  /// False if the answer has to come from Redis.
  bool try_draw(const Draw& draw, Micros now, Drawn& drawn, Chores& chores);
  /// For a draw that try_draw() could not answer.
  void enqueue(const Draw& draw, DrawDone done, Micros now, Chores& chores);
  /// False if the lot has gone, so that only Redis can take the permits back.
  bool put_back(std::uint64_t lot, std::int64_t cost);

  void land(const Take& take, Fate fate, std::uint64_t lot, Micros now, Chores& chores);
  /// For a draw that went to Redis by itself: `least` is its cost, and `most` is 0 if only another limit refused
  /// it.
  void note_decided(const Take& outcome, Micros sent, Micros now, Chores& chores);
  void hear(const Report& report, Fate fate, Micros now);

  /// Gives the stock back and forgets what Redis has said, with the fetch that is on its way.
  void empty(Chores& chores);
  /// After a reset, nothing that this node has used counts against its share.
  void forgive(Micros now) { allowance_ = Allowance(rule().rule(), now); }
  /// Gives stale stock back.
  void expire(Micros now, Chores& chores);
  /// How many permits have been handed out since the last call.
  std::int64_t collect_spent();
  /// Unused for a while, with no step on its way that refers to it.
  [[nodiscard]] bool idle(Micros now) const;

 private:
  struct Need {
    std::int64_t cost = 1;
    std::int64_t ahead = 0;
  };
  struct Waiting {
    Need need;
    Micros since = 0;
    DrawDone done;
    bool asked_for = false;  ///< the fetch on its way would cover it
  };
  struct Fetch {
    Micros sent = 0;
    bool outdated = false;
  };
  /// What the last fetch saw.
  struct News {
    Micros sent = 0;
    Moment at;
    Reading reading;
    std::int64_t taken = 0;
    Standing standing;  ///< after the charge
    Micros paused_until = 0;
    Micros rest = 0;  ///< once Redis has run out, how long it takes to gather a batch
  };

  [[nodiscard]] std::int64_t lacking(Need need) const { return need.ahead + need.cost - stock_.count(); }
  [[nodiscard]] bool fresh(Micros now) const { return news_ && now < news_->sent + shelf_life; }
  [[nodiscard]] Micros available_at(std::int64_t permits) const;
  [[nodiscard]] Standing standing(Micros now) const;
  [[nodiscard]] bool worth_asking(Need need, Micros now) const;

  Drawn serve(Need need, Micros now);
  Drawn refuse(Need need, Micros now);
  void note_news(const Take& take, Micros sent, Micros rest, Chores& chores);
  void add_stock(const Take& take, std::uint64_t lot);
  void answer_queue(Micros now, Chores& chores);

  void size_batch(std::int64_t cost, Micros now);
  void refill(std::int64_t cost, Micros now, Chores& chores);
  void fetch_for_queue(Micros now, Chores& chores);
  void fetch(std::int64_t least, std::int64_t most, Micros now, Chores& chores);
  void report(Micros now, Chores& chores);
  void give_back(const Stock::Lot& lot, Chores& chores);
  void drop_stock(Micros time, Chores& chores);

  Target target_;
  Tag tag_;
  std::uint32_t weight_;

  Stock stock_;
  std::int64_t batch_ = 0;
  std::int64_t spent_ = 0;
  std::optional<Fetch> fetch_;
  std::vector<Waiting> queue_;  ///< empty unless there is a fetch
  std::optional<News> news_;
  Micros refill_from_ = 0;
  Micros slow_line_until_ = 0;

  Demand demand_;
  Allowance allowance_;
  Micros report_due_;
  bool reporting_ = false;
};

}  // namespace weir::redis
