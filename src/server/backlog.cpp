#include "server/backlog.hpp"

#include <utility>

namespace weir::server {

void Backlog::add(std::unique_ptr<Job> job, bool alone) { entries_.push_back({std::move(job), alone}); }

bool Backlog::write_ready(std::string& out) {
  bool last = false;
  for (; !empty() && entries_.front().job->stage() == Job::Stage::done; entries_.pop_front()) {
    entries_.front().job->write(out);
    last = entries_.front().job->was_last();
  }
  if (empty()) out += std::exchange(tail_, {});
  return last;
}

void Backlog::clear() {
  entries_.clear();
  tail_.clear();
}

bool Backlog::has_room() const {
  return empty() || (entries_.size() < max_jobs && !entries_.back().alone && tail_.empty());
}

bool Backlog::first_is_waiting() const { return !empty() && entries_.front().job->stage() == Job::Stage::waiting; }

Session::State Backlog::state(bool willing) const {
  if (first_is_waiting()) return Session::State::waiting;
  return willing && has_room() ? Session::State::overlapping : Session::State::asking;
}

}  // namespace weir::server
