#include "server/http/errands.hpp"

#include <utility>

#include "server/shortage.hpp"

namespace weir::server::http {
namespace {

constexpr std::size_t most_errands = 64;

}  // namespace

struct Errands::Errand : detail::Promise {
  Task task;
  Answer answer;
};

class Errands::ErrandJob final : public Job {
 public:
  ErrandJob(Link& link, const std::shared_ptr<Errand>& errand)
      : errand_(errand), done_(link, Later<bool>(errand)) {}

  [[nodiscard]] Stage stage() const override { return done_.stage(); }
  Response answer() override {
    done_.take();
    return errand_->answer.response();
  }

 private:
  std::shared_ptr<Errand> errand_;
  Question<bool> done_;
};

Errands::Errands() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::unique_ptr<Job> Errands::start(Link& link, Task task) {
  const auto errand = std::make_shared<Errand>();
  errand->task = std::move(task);
  const std::lock_guard lock(mutex_);
  if (waiting_.size() == most_errands) return nullptr;
  waiting_.push_back(errand);
  posted_.notify_one();
  return std::make_unique<ErrandJob>(link, errand);
}

void Errands::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const std::shared_ptr<Errand> errand = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      const MemoryReserve::Impatient impatient;
      errand->answer = std::exchange(errand->task, {})(stop);
    } catch (const std::exception&) {
      errand->error = std::current_exception();
    }
    errand->keep();
    lock.lock();
  }
}

}  // namespace weir::server::http
