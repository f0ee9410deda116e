#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "redis/script/steps.hpp"
#include "weir/error.hpp"
#include "weir/later.hpp"

namespace weir::redis {

/// A key that holds something else fails its step as an outage would, but trying again cannot help.
inline Fate fate_of(const Step& step, Fate fate) { return step.spoiled ? Fate::not_run : fate; }

/// Sends a step, and keeps it until `then(step, fate)` has run.
template <class Chosen, class Then>
void dispatch(Client& client, Chosen step, Then then) {
  struct Sent {
    Chosen step;
    Then then;
  };
  Sent* const sent = new Sent{std::move(step), std::move(then)};
  sent->step.done = [sent](Fate fate) {
    const std::unique_ptr<Sent> owned(sent);
    owned->then(owned->step, fate_of(owned->step, fate));
  };
  client.send(sent->step);
}

template <class Chosen>
void dispatch(Client& client, Chosen step) {
  dispatch(client, std::move(step), [](const Chosen& /*step*/, Fate /*fate*/) {});
}

/// Runs something when the last of several steps has ended: each holds a pointer to this.
class Join {
 public:
  explicit Join(std::function<void(bool all_done)> action) : then(std::move(action)) {}
  Join(const Join&) = delete;
  Join& operator=(const Join&) = delete;
  ~Join() {
    if (then) then(all_done_);
  }

  void note(Fate fate) {
    if (fate != Fate::done) all_done_ = false;
  }

  std::function<void(bool)> then;

 private:
  std::atomic<bool> all_done_{true};
};

[[noreturn]] inline void throw_store_down() { throw StoreDown("Redis is away, or does not take the call"); }

/// Answers with what `work` returns or throws.
template <class Work>
void keep_with(detail::Promise& answer, Work work) {
  try {
    answer.ok = work();
  } catch (const Error&) {
    answer.error = std::current_exception();
  }
  answer.keep();
}

/// Answers with what `verdict` gives if every step is done, and otherwise throws StoreDown.
inline std::shared_ptr<Join> confirmation(
    std::shared_ptr<detail::Promise> answer, std::function<bool()> verdict = [] { return true; }) {
  return std::make_shared<Join>([answer = std::move(answer), verdict = std::move(verdict)](bool all_done) {
    keep_with(*answer, [&] {
      if (!all_done) throw_store_down();
      return verdict();
    });
  });
}

}  // namespace weir::redis
