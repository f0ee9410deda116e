#include "replay/replay.hpp"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "replay/printable.hpp"
#include "replay/simulation.hpp"
#include "replay/stray_filter.hpp"
#include "replay/traffic.hpp"
#include "wire/answer.hpp"

namespace weir::replay {
namespace {

/// Leaves the feed, as nobody wants more answers.
struct Abandoned {};

void append_error(std::string& answer, std::string_view cause, std::int64_t line) {
  answer += R"({"error":)";
  wire::append_string(answer, cause);
  answer += R"(,"line":)";
  wire::append_number(answer, line);
  answer += '}';
}

/// Requests that one set of rules refuses and the other allows.
class Changes {
 public:
  void count(const Verdict& refusal) {
    ++requests_;
    const LimitSummary& cause = *refusal.refused_by;
    if (const KeyHash key = hash_of_key(cause.by, refusal.request->attrs); key != 0) {
      keys_.add(key, [&] { return text_of_key(cause.by, refusal.request->attrs); });
    }
  }
  [[nodiscard]] Comparison::Change summary() const { return {requests_, keys_.summary()}; }

 private:
  std::int64_t requests_ = 0;
  TopKeys keys_;
};

/// Another thread can end it between events, even while this one is blocked on a pipe.
class Replay {
 public:
  Replay(const Rules& rules, Recording& recording, const Options& options)
      : options_(&options),
        stoppable_(options.stop.stop_possible()),
        simulation_(std::in_place, rules, make_caller(rules, options.policy, recording), options.store),
        on_stop_(options.stop, [this] { end(); }) {
    if (const Rules* other = options.other_rules) {
      other_.emplace(*other, make_caller(*other, options.policy, recording), "memory");
    }
  }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() { end(); }

  void take(const Event& event) {
    {
      const std::unique_lock lock = stoppable_ ? unless_ended() : std::unique_lock<std::mutex>();
      if (stoppable_ && !lock) throw Abandoned();
      run(event);
    }
    if (options_->decisions == nullptr) return;
    answer_ = inert_json(std::move(answer_));
    answer_ += '\n';
    if (!(*options_->decisions << answer_)) throw Abandoned();
  }

  [[nodiscard]] Summary summary() {
    Summary summary;
    if (const std::unique_lock lock = unless_ended()) summary.results = simulation_->results();
    summary.traffic = traffic_.traffic();
    if (other_) {
      summary.comparison = {std::string(options_->other_origin), other_->results(), newly_refused_.summary(),
                            newly_allowed_.summary()};
    }
    return summary;
  }

  [[nodiscard]] std::int64_t complaints() const { return complaints_; }

 private:
  std::unique_lock<std::mutex> unless_ended() {
    if (ending_) return {};
    std::unique_lock lock(mutex_);
    return simulation_ ? std::move(lock) : std::unique_lock<std::mutex>();
  }

  void end() {
    ending_ = true;  // or take() could keep winning the lock
    const std::lock_guard lock(mutex_);
    simulation_.reset();
  }

  void run(const Event& event) {
    answer_.clear();
    const Verdict verdict = try_on(*simulation_, event, options_->decisions != nullptr ? &answer_ : nullptr);
    if (verdict.decided) {
      Traffic::Step& step = traffic_.step_at(event.at);
      ++(verdict.refused_by == nullptr ? step.allowed : step.refused);
      if (verdict.shadowed && verdict.refused_by == nullptr) ++step.shadowed;
    }
    if (other_) compare(verdict, try_on(*other_, event, nullptr), event.at);
  }

  void compare(const Verdict& before, const Verdict& after, Time at) {
    if (after.refused_by != nullptr) ++traffic_.step_at(at).refused_by_other;
    if (!before.decided || !after.decided || (before.refused_by == nullptr) == (after.refused_by == nullptr))
      return;
    if (after.refused_by != nullptr) {
      newly_refused_.count(after);
    } else {
      newly_allowed_.count(before);
    }
  }

  Verdict try_on(Simulation& simulation, const Event& event, std::string* answer) {
    if (event.kind == Event::Kind::broken) return skip(simulation, event.line, event.parts.front(), answer);
    try {
      return simulation.run(event, answer);
    } catch (const StoreDown& error) {
      throw StoreDown(fmt::format("{}:{}: the replay ends here, because Redis failed: {}", options_->origin,
                                  event.line, error.what()));
    } catch (const Error& error) {
      return skip(simulation, event.line, error.what(), answer);
    }
  }

  Verdict skip(Simulation& simulation, std::int64_t line, std::string_view cause, std::string* answer) {
    simulation.count_skipped();
    if (answer != nullptr) append_error(*answer, cause, line);
    if (std::exchange(last_skipped_, line) != line && ++complaints_ <= max_reported_lines) {
      const std::string whose =
          &simulation == &*simulation_ ? "" : fmt::format("with {}: ", options_->other_origin);
      options_->complain(printable(fmt::format("{}:{}: {}{}", options_->origin, line, whose, cause)));
    }
    return {};
  }

  const Options* options_;
  bool stoppable_;
  std::atomic<bool> ending_ = false;
  std::mutex mutex_;
  std::optional<Simulation> simulation_;
  std::stop_callback<std::function<void()>> on_stop_;

  std::optional<Simulation> other_;
  Changes newly_refused_;
  Changes newly_allowed_;
  TrafficCounter traffic_;
  std::string answer_;
  std::int64_t complaints_ = 0;
  std::int64_t last_skipped_ = 0;
};

void tell_of_reading(Summary& summary, const Recording& recording, std::int64_t complaints,
                     const Options& options) {
  const auto complain = [&](const std::string& problem) {
    options.complain(printable(summary.recording + ": " + problem));
  };
  if (complaints > 0) {
    complain(fmt::format(
        "{} skipped, {} of them late{}", complaints, summary.late,
        complaints > max_reported_lines ? fmt::format("; the first {} are shown", max_reported_lines) : ""));
  }
  if (recording.title_lines() > 0) {
    complain(fmt::format("the header is line {}, and what is above it was taken for a title",
                         recording.title_lines() + 1));
  }
  summary.damage = recording.damage();
  if (summary.damage.empty()) return;
  complain(summary.damage);
  summary.results.notes.push_back(summary.damage);
}

}  // namespace

Feed feed_from(Recording& recording) {
  return [&recording](const TimeOrder::Sink& sink) {
    TimeOrder order(sink);
    StrayFilter filter(order);
    for (Event event; recording.next(event);) filter.add(event);
    filter.finish();
    order.finish();
    return order.late();
  };
}

Summary run(const Rules& rules, Recording& recording, const Options& options, const Feed& feed) {
  Replay replay(rules, recording, options);
  std::int64_t late = 0;
  try {
    late = (feed ? feed : feed_from(recording))([&](const Event& event) { replay.take(event); });
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the caller knows why
  }
  Summary summary = replay.summary();
  summary.recording = options.origin;
  summary.late = late;
  tell_of_reading(summary, recording, replay.complaints(), options);
  return summary;
}

}  // namespace weir::replay
