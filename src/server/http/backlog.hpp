#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>

#include "server/http/reply.hpp"

namespace weir::server::http {

/// A request whose answer is not ready. It calls Link::resume() when its stage changes. Destroying it gives back
/// what it has been granted and has not answered with.
class Job {
 public:
  enum class Stage : std::uint8_t {
    asking,   ///< the store
    waiting,  ///< in a queue or a delay
    done
  };

  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  [[nodiscard]] virtual Stage stage() const = 0;
  /// Called once, when it is done. Throws what the call failed with.
  virtual Response answer() = 0;
};

/// The answers that a connection is owed, in the order of its requests.
class Backlog {
 public:
  static constexpr std::size_t max_jobs = 256;

  /// No request is taken behind a job that is `alone`.
  void add(std::unique_ptr<Job> job, Framing framing, bool alone);
  /// For a reply that is ready, and comes after all the jobs. No request is taken behind it.
  std::string& tail() { return tail_; }

  /// Moves the answers that are ready, and whose turn it is, to `out`.
  void write_ready(std::string& out);
  void clear();

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool first_is_waiting() const;

 private:
  struct Entry {
    std::unique_ptr<Job> job;
    Framing framing;
    bool alone;
  };

  std::list<Entry> entries_;
  std::string tail_;
};

}  // namespace weir::server::http
