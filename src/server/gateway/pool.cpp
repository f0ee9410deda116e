#include "server/gateway/pool.hpp"

#include <string>
#include <unordered_map>

#include "server/gateway/origin.hpp"

namespace weir::server::gateway {
namespace {

constexpr std::chrono::milliseconds sweep_period{250};

class Pool final : public Channels, public std::enable_shared_from_this<Pool> {
 public:
  explicit Pool(Link& link) : poller_(link.poller()), scheduler_(&link.scheduler()) {}

  Channel& lend(const routes::Upstream& upstream, Channel::User& user, bool may_reuse) override {
    if (origins_.empty()) sweep_soon();
    std::shared_ptr<Origin>& origin = origins_[upstream.identity];
    if (!origin) origin = std::make_shared<Origin>(*poller_, upstream);
    return origin->lend(user, may_reuse);
  }

 private:
  void sweep_soon() {
    timer_ = scheduler_->after(sweep_period, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->sweep();
    });
  }

  void sweep() {
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(origins_, [now](const auto& entry) { return !entry.second->sweep(now); });
    if (!origins_.empty()) sweep_soon();
  }

  Poller* poller_;
  Scheduler* scheduler_;
  std::unordered_map<std::string, std::shared_ptr<Origin>> origins_;
  Scheduler::Task timer_;
};

}  // namespace

std::shared_ptr<Channels> thread_pool(Link& link) {
  thread_local const auto pool = std::make_shared<Pool>(link);
  return pool;
}

}  // namespace weir::server::gateway
