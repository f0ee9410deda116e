#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <limits>
#include <queue>
#include <utility>
#include <vector>

namespace weir::overload {

inline constexpr double no_time = std::numeric_limits<double>::infinity();

/// Workers behind a queue with no bound, or cores that all jobs share. It finishes even the jobs whose callers
/// have given up. Times are in seconds.
class BackEnd {
 public:
  explicit BackEnd(bool shares_cores) : shares_cores_(shares_cores) {}

  void advance_to(double now) { progress_ += (now - std::exchange(now_, now)) * speed(); }

  void set_workers(std::size_t workers) {
    workers_ = workers;
    start_jobs();
  }

  void add(std::size_t call, double work) {
    waiting_.emplace_back(work, call);
    start_jobs();
  }

  [[nodiscard]] double next_finish() const {
    return running_.empty() ? no_time : now_ + (std::max(running_.top().first - progress_, 0.0) / speed());
  }

  /// At next_finish(). Gives the call.
  std::size_t finish() {
    const std::size_t call = running_.top().second;
    running_.pop();
    start_jobs();
    return call;
  }

 private:
  using Job = std::pair<double, std::size_t>;

  [[nodiscard]] double speed() const {
    const bool crowded = shares_cores_ && running_.size() > workers_;
    return crowded ? static_cast<double>(workers_) / static_cast<double>(running_.size()) : 1;
  }

  void start_jobs() {
    for (; !waiting_.empty() && (shares_cores_ || running_.size() < workers_); waiting_.pop_front()) {
      running_.emplace(progress_ + waiting_.front().first, waiting_.front().second);
    }
  }

  bool shares_cores_;
  std::size_t workers_ = 0;
  double now_ = 0;
  double progress_ = 0;      ///< the work that a job running all along would have had
  std::deque<Job> waiting_;  ///< with the work that each needs
  std::priority_queue<Job, std::vector<Job>, std::greater<>> running_;  ///< with the progress at which each ends
};

}  // namespace weir::overload
