#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "server/session.hpp"
#include "weir/later.hpp"

namespace weir::server {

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
  /// Called once, when it is done. It appends the answer, or the error that the call failed with.
  virtual void write(std::string& out) = 0;
  /// Whether the connection closes after the answer that it has written.
  [[nodiscard]] virtual bool was_last() const { return false; }
};

/// The heart of a job that needs only the store's answer.
template <class Value>
class Question {
 public:
  Question(Link& link, Later<Value> later) : later_(std::move(later)) {
    done_ = !later_.when_ready(link.scheduler(), [this, &link] {
      done_ = true;
      link.resume();
    });
  }
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;

  [[nodiscard]] Job::Stage stage() const { return done_ ? Job::Stage::done : Job::Stage::asking; }
  /// Throws what the call failed with.
  Value take() { return std::move(later_).get(); }

 private:
  Later<Value> later_;
  bool done_ = false;
};

}  // namespace weir::server
