#include "server/gateway/origin.hpp"

#include <sys/epoll.h>

#include <atomic>
#include <string>
#include <utility>

#include "server/shortage.hpp"

namespace weir::server::gateway {
namespace {

constexpr std::chrono::seconds life_of_directions{10};
constexpr std::chrono::seconds patience_with_search{1};  ///< after which the old directions are used
constexpr std::chrono::minutes kept_unused{10};

}  // namespace

/// Looks up a name and loads the authorities, on a thread that can be left behind.
struct Origin::Search {
  void run(const routes::Upstream& upstream) {
    try {
      if (upstream.tls && !found.tls) found.tls.emplace(net::TlsFiles{upstream.ca_file});
      found.endpoints = net::look_up({upstream.host, upstream.port});
      found.host = upstream.host;
    } catch (const std::exception& error) {
      starved = out_of_descriptors();  // a resolver does not say so
      failure = error.what();
    }
    done = true;
    bell.ring();
  }

  Directions found;  ///< it starts as the last, which stand if this fails
  std::string failure;
  bool starved = false;
  std::atomic<bool> done = false;
  net::Bell bell;
};

Channel& Origin::lend(Channel::User& user, bool may_reuse) {
  if (SocketChannel* channel = may_reuse ? idle_.take() : nullptr) {
    channel->lend_to(user);
    return *channel;
  }
  // Dialing can fail at once, which the user may not be told within this call.
  if (unguided_.empty()) {
    user.link().scheduler().post([weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->guide();
    });
  }
  return *unguided_.emplace_back(
      channels_.emplace_back(std::make_unique<SocketChannel>(*poller_, idle_, user)).get());
}

void Origin::guide() {
  if (search_) return;  // its end or a sweep will
  if (directions_ && std::chrono::steady_clock::now() - searched_ < life_of_directions) return conclude({});
  try {
    start_search();
  } catch (const std::runtime_error& error) {
    conclude(error.what(), true);
  }
}

void Origin::start_search() {
  const auto search = std::make_shared<Search>();
  if (directions_) search->found = *directions_;
  poller_->add(search->bell.descriptor(), EPOLLIN, *this);
  net::start_thread("weir-lookup", [search, upstream = upstream_] { search->run(upstream); }).detach();
  search_ = search;
  search_began_ = std::chrono::steady_clock::now();
}

void Origin::work() {
  if (!search_ || !search_->done) return;
  const std::shared_ptr<Search> search = std::exchange(search_, nullptr);
  searched_ = std::chrono::steady_clock::now();
  if (search->failure.empty()) directions_ = std::make_shared<const Directions>(std::move(search->found));
  conclude(search->failure, search->starved);
}

void Origin::conclude(std::string_view failure, bool starved) {
  for (SocketChannel* channel : std::exchange(unguided_, {})) {
    if (channel->closed()) continue;
    directions_ ? channel->dial(directions_) : channel->give_up(failure, starved);
  }
}

bool Origin::sweep(Poller::Instant now) {
  if (search_ && directions_ && now - search_began_ >= patience_with_search) conclude({});
  for (const auto& channel : channels_) channel->tick(now);
  const auto is_closed = [](const auto& channel) { return channel->closed(); };
  std::erase_if(unguided_, is_closed);
  std::erase_if(channels_, is_closed);
  if (!unguided_.empty()) guide();  // there may have been no memory to start a search
  if (!channels_.empty() || search_) last_used_ = now;
  return now - last_used_ < kept_unused;
}

}  // namespace weir::server::gateway
