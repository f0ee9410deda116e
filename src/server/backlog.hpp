#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>

#include "server/job.hpp"

namespace weir::server {

/// The answers that a connection is owed, in the order of its requests.
class Backlog {
 public:
  static constexpr std::size_t max_jobs = 256;

  /// No request is taken behind a job that is `alone`.
  void add(std::unique_ptr<Job> job, bool alone);
  /// For a reply that is ready, and comes after all the jobs. No request is taken behind it.
  std::string& tail() { return tail_; }

  /// Moves the answers that are ready, and whose turn it is, to `out`. True if one was the connection's last.
  bool write_ready(std::string& out);
  void clear();

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool first_is_waiting() const;
  /// Of a session whose backlog is not empty, and which would otherwise take more requests, or not.
  [[nodiscard]] Session::State state(bool willing) const;

 private:
  struct Entry {
    std::unique_ptr<Job> job;
    bool alone;
  };

  std::list<Entry> entries_;
  std::string tail_;
};

}  // namespace weir::server
