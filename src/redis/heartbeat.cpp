#include "redis/heartbeat.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "redis/dispatch.hpp"
#include "weir/error.hpp"

namespace weir::redis {
namespace {

constexpr Micros roster_life = 3'000'000;
constexpr int tries_to_join = 10;
constexpr std::chrono::milliseconds between_tries{100};

}  // namespace

Report Heartbeat::report(Micros life) const {
  Report step;
  step.tag = roster_.tag;
  step.key = roster_.text;
  step.own.weight = weight_;
  step.life = life;
  return step;
}

void Heartbeat::join() {
  for (int tries = 1;; ++tries) {
    const auto answer = std::make_shared<detail::Promise>();
    bool spoiled = false;
    dispatch(client_, report(roster_life), [this, answer, &spoiled](const Report& step, Fate fate) {
      spoiled = step.spoiled;
      answer->ok = fate == Fate::done;
      if (answer->ok) note(step);
      answer->keep();
    });
    answer->wait();
    if (answer->ok) return;
    if (spoiled) {
      throw StoreDown("Redis's key " + roster_.text +
                      " holds something that weir did not write; delete it, or use another prefix");
    }
    if (tries == tries_to_join) {
      throw StoreDown(
          "Redis does not run weir's script; check that it has memory free, that it answers within the timeout, "
          "and that this user may write keys under the prefix");
    }
    std::this_thread::sleep_for(between_tries);
  }
}

void Heartbeat::beat() {
  dispatch(client_, report(roster_life), [this](const Report& step, Fate fate) {
    if (fate == Fate::done) note(step);
  });
}

void Heartbeat::leave() { dispatch(client_, report(0)); }

void Heartbeat::note(const Report& report) {
  std::uint64_t total = weight_;
  for (const Report::Entry& other : report.others) total += other.weight;
  const std::lock_guard lock(mutex_);
  last_totals_.at(beats_++ % last_totals_.size()) = total;
  local_.set_total_weight(std::ranges::max(last_totals_));
  nodes_ = report.others.size() + 1;
  others_ = report.others;
}

std::vector<RedisNode> Heartbeat::roster(std::string own_name) {
  const std::lock_guard lock(mutex_);
  const auto total = static_cast<double>(std::ranges::max(last_totals_));
  std::vector<RedisNode> all{{std::move(own_name), weight_, weight_ / total, true}};
  for (const Report::Entry& other : others_) {
    all.push_back({{other.node.begin(), other.node.end()}, other.weight, other.weight / total, false});
  }
  return all;
}

}  // namespace weir::redis
