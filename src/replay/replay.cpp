#include "replay/replay.hpp"

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "replay/simulation.hpp"
#include "replay/time_order.hpp"
#include "wire/answer.hpp"

namespace weir::replay {
namespace {

void append_error(std::string& answer, std::string_view cause, std::int64_t line) {
  answer += R"({"error":)";
  wire::append_string(answer, cause);
  answer += R"(,"line":)";
  wire::append_number(answer, line);
  answer += '}';
}

/// A simulation that another thread can end between events, even while this one is blocked on a pipe.
class Stoppable {
 public:
  Stoppable(const Rules& rules, const Options& options)
      : simulation_(std::in_place, rules, options.policy, options.store),
        on_stop_(options.stop, [this] { end(); }) {}
  Stoppable(const Stoppable&) = delete;
  Stoppable& operator=(const Stoppable&) = delete;
  ~Stoppable() { end(); }

  /// False once it has ended.
  bool run(const Event& event, Summary& summary, std::string& answer) {
    if (ending_) return false;
    const std::lock_guard lock(mutex_);
    if (simulation_) simulation_->run(event, summary, answer);
    return simulation_.has_value();
  }

 private:
  void end() {
    ending_ = true;  // or run() could keep winning the lock
    const std::lock_guard lock(mutex_);
    simulation_.reset();
  }

  std::atomic<bool> ending_ = false;
  std::mutex mutex_;
  std::optional<Simulation> simulation_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace

Summary run(const Rules& rules, Reader& recording, const Options& options, std::ostream& problems) {
  Stoppable simulation(rules, options);
  TimeOrder events(recording);
  Summary summary;
  std::string answer;
  while (const auto event = events.next()) {
    answer.clear();
    try {
      if (!simulation.run(*event, summary, answer)) break;
    } catch (const StoreDown& error) {
      throw StoreDown(std::string(options.origin) + ':' + std::to_string(event->line()) +
                      ": the replay ends here, because Redis failed: " + error.what());
    } catch (const Error& error) {
      append_error(answer, error.what(), event->line());
      if (++summary.skipped <= max_reported_lines) {
        problems << options.origin << ':' << event->line() << ": " << error.what() << '\n';
      }
    }
    answer += '\n';
    if (options.decisions != nullptr && !(*options.decisions << answer)) break;
  }

  summary.late = events.late();
  if (summary.skipped > 0) {
    problems << options.origin << ": " << summary.skipped << " skipped, " << summary.late << " of them late";
    if (summary.skipped > max_reported_lines) problems << "; the first " << max_reported_lines << " are shown";
    problems << '\n';
  }
  return summary;
}

}  // namespace weir::replay
