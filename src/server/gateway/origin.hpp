#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "routes/forwarding.hpp"
#include "server/gateway/socket_channel.hpp"
#include "server/poller.hpp"

namespace weir::server::gateway {

/// One thread's channels to one upstream.
class Origin final : public Poller::Watcher, public std::enable_shared_from_this<Origin> {
 public:
  Origin(Poller& poller, routes::Upstream upstream, std::size_t& idle_places)
      : poller_(&poller), upstream_(std::move(upstream)), idle_(idle_places) {}
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  ~Origin() = default;

  Channel& lend(Channel::User& user, bool may_reuse);
  /// False once it is not worth keeping.
  bool sweep(Poller::Instant now);

  void read(std::uint32_t /*events*/) override {}
  void work() override;
  void write() override {}
  void fail() override {}  // those that await directions time out

 private:
  struct Search;

  /// Gives directions to the channels that await them, or starts a search for some.
  void guide();
  void start_search();
  /// Without directions, the channels fail with this.
  void conclude(std::string_view failure, bool starved = false);

  Poller* poller_;
  routes::Upstream upstream_;
  std::vector<std::unique_ptr<SocketChannel>> channels_;
  IdleChannels idle_;
  std::vector<SocketChannel*> unguided_;

  std::shared_ptr<const Directions> directions_;
  std::shared_ptr<Search> search_;
  Poller::Instant search_began_;
  Poller::Instant searched_;
  Poller::Instant last_used_ = std::chrono::steady_clock::now();
};

}  // namespace weir::server::gateway
