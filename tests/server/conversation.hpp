#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/session.hpp"

namespace weir::testing {

/// Stands where a connection would, and runs a session on the caller's thread.
class Conversation final : public server::Link, public Scheduler {
 public:
  explicit Conversation(const server::SessionFactory& sessions) : session_(sessions(*this)) {}

  /// Gives the session `bytes` in pieces, and returns what it has answered since the last call.
  std::string say(std::string_view bytes, std::size_t piece = std::string_view::npos) {
    do {
      const std::string_view part = bytes.substr(0, piece);
      input_ += part;
      bytes.remove_prefix(part.size());
      run();
    } while (!bytes.empty());
    return std::exchange(output_, {});
  }

  /// Ends the delays that the session is sitting out.
  void end_delays() {
    for (Task& task : std::exchange(timers_, {})) post(std::move(task));
  }

  [[nodiscard]] server::Session& session() const { return *session_; }

  std::string& output() override { return output_; }
  Scheduler& scheduler() override { return *this; }
  void resume() override {
    post([this] { session_->catch_up(); });
  }
  void post(Task task) override { tasks_.push_back(std::move(task)); }
  Task after(Duration /*delay*/, Task task) override {
    timers_.push_back(std::move(task));
    return [] {};
  }

 private:
  void run() {
    for (serve(); !tasks_.empty(); serve()) {
      const Task task = std::move(tasks_.front());
      tasks_.pop_front();
      task();
    }
  }

  void serve() {
    std::string_view unread = input_;
    for (std::size_t used = 1; used > 0 && !unread.empty() && session_->takes_input(); unread.remove_prefix(used)) {
      used = session_->consume(unread);
    }
    session_->pass_on();
    input_ = std::string(unread);  // a fresh buffer, so that a sanitizer sees a view that outlives its input
  }

  std::string input_;
  std::string output_;
  std::deque<Task> tasks_;
  std::vector<Task> timers_;
  std::unique_ptr<server::Session> session_;
};

}  // namespace weir::testing
