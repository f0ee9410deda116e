#include "server/gateway/pool.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "server/gateway/origin.hpp"

namespace weir::server::gateway {
namespace {

constexpr std::chrono::milliseconds sweep_period{250};

class Pool final : public Channels, public std::enable_shared_from_this<Pool> {
 public:
  Pool(Link& link, std::size_t most_idle)
      : poller_(link.poller()), scheduler_(&link.scheduler()), idle_places_(most_idle) {}

  Channel& lend(const routes::Upstream& upstream, Channel::User& user, bool may_reuse) override {
    if (!armed_) sweep_soon();
    auto origin = origins_.find(upstream.identity);
    if (origin == origins_.end()) {
      origin =
          origins_.emplace(upstream.identity, std::make_shared<Origin>(*poller_, upstream, idle_places_)).first;
    }
    return origin->second->lend(user, may_reuse);
  }

 private:
  void sweep_soon() {
    timer_ = scheduler_->after(sweep_period, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->sweep();
    });
    armed_ = true;
  }

  void sweep() {
    armed_ = false;
    if (origins_.empty()) return;
    sweep_soon();  // first, since what follows can throw
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(origins_, [now](const auto& entry) { return !entry.second->sweep(now); });
  }

  Poller* poller_;
  Scheduler* scheduler_;
  std::size_t idle_places_;
  std::unordered_map<std::string, std::shared_ptr<Origin>> origins_;
  Scheduler::Task timer_;
  bool armed_ = false;
};

}  // namespace

ChannelSource thread_pools(std::size_t clients, std::size_t threads) {
  const auto most_idle = static_cast<std::size_t>(static_cast<double>(clients) * idle_for_each_client) / threads;
  return [most_idle](Link& link) {
    thread_local const auto pool = std::make_shared<Pool>(link, std::max<std::size_t>(most_idle, 1));
    return pool;
  };
}

}  // namespace weir::server::gateway
