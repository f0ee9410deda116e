#include "server/network.hpp"

#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sysexits.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <deque>
#include <string_view>
#include <thread>
#include <utility>

#include "net/socket.hpp"
#include "server/connection.hpp"
#include "server/failure.hpp"
#include "server/log.hpp"
#include "server/shortage.hpp"
#include "weir/asio.hpp"

namespace weir::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::milliseconds tick_period{100};
constexpr std::chrono::milliseconds accept_retry{50};
constexpr std::chrono::milliseconds pause_after_failure{10};

/// A thread and its connections. Only post() and join() may be called from another.
class Worker {
 public:
  asio::io_context& context() { return context_; }

  template <class Task>
  void post(Task task) {
    asio::post(context_, std::move(task));
  }

  void start() {
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback abandon(stop, [this] { context_.stop(); });
      run();
    });
  }
  void join() { thread_.join(); }

  void adopt(Arrival arrival) {
    connections_.push_back(std::make_shared<Connection>(std::move(arrival), poller_, scheduler_));
    if (connections_.size() == 1) tick_soon();
  }

  void shut_down() {
    stopping_ = true;
    const auto now = std::chrono::steady_clock::now();
    for (const auto& connection : connections_) connection->guard([&] { connection->shut_down(now); });
    tick();
  }

 private:
  void run() {
    // A failure may have come between the end of one wait and the start of the next.
    const auto take_up = [this] {
      if (!awaiting_) await_sockets();
      tick_soon();
      context_.run();
    };
    while (!context_.stopped()) {
      if (!survive("serving", take_up)) std::this_thread::sleep_for(pause_after_failure);
    }
  }

  void await_sockets() {
    sockets_ready_.async_wait(asio::posix::stream_descriptor::wait_read, [this](const ErrorCode& /*error*/) {
      awaiting_ = false;
      poller_.dispatch();
      await_sockets();
    });
    awaiting_ = true;
  }

  void tick_soon() {
    timer_.expires_after(tick_period);
    timer_.async_wait([this](const ErrorCode& cancelled) {
      if (!cancelled) tick();
    });
  }

  void tick() {
    const auto now = std::chrono::steady_clock::now();
    for (const auto& connection : connections_) connection->guard([&] { connection->tick(now); });
    std::erase_if(connections_, [](const auto& connection) { return connection->closed(); });
    if (!connections_.empty()) {
      tick_soon();
    } else if (stopping_) {
      context_.stop();
    }
  }

  asio::io_context context_{1};
  AsioScheduler scheduler_{context_.get_executor()};
  Poller poller_;
  asio::posix::stream_descriptor sockets_ready_{context_, dup(poller_.descriptor())};
  asio::steady_timer timer_{context_};
  std::vector<std::shared_ptr<Connection>> connections_;
  bool awaiting_ = false;
  bool stopping_ = false;
  std::jthread thread_;
};

/// Counts connections: each holds a copy of one pointer.
class Seats {
 public:
  explicit Seats(std::size_t count) : count_(count) {}
  /// Null if all are taken.
  std::shared_ptr<void> take() { return std::cmp_greater(seat_.use_count(), count_) ? nullptr : seat_; }

 private:
  std::size_t count_;
  std::shared_ptr<void> seat_ = std::make_shared<char>();
};

/// Telling a client that there are too many connections takes a connection.
std::size_t spare_seats(std::size_t max_connections) { return std::max<std::size_t>(max_connections / 8, 4); }

/// A connection that may be silent for ever must still end some minutes after its peer vanishes. This too is
/// inherited.
void probe_silent_peers(int listener) {
  const auto set = [listener](int level, int option, int value) {
    setsockopt(listener, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 300);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 100);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

/// Accepts on the first worker's thread, and deals connections to the workers in turn.
class Listener {
 public:
  Listener(ListenerSpec spec, std::deque<Worker>& workers)
      : spec_(std::move(spec)),
        workers_(&workers),
        acceptor_(workers.front().context()),
        retry_(workers.front().context()),
        seats_(spec_.max_connections),
        spare_seats_(spare_seats(spec_.max_connections)) {
    try {
      const tcp::endpoint endpoint(asio::ip::make_address(spec_.address.ip), spec_.address.port);
      acceptor_.open(endpoint.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      if (spec_.address.is_loopback()) net::skip_pacing(acceptor_.native_handle());
      probe_silent_peers(acceptor_.native_handle());
      acceptor_.bind(endpoint);
      acceptor_.listen();
    } catch (const boost::system::system_error& error) {
      throw Failure(EX_UNAVAILABLE, "--" + spec_.name + ": cannot listen on " + spec_.address.text() + ": " +
                                        error.code().message());
    }
    spec_.address.port = acceptor_.local_endpoint().port();
  }

  void start() {
    log::write({"listening"},
               spec_.name + " listening on " + spec_.address.text() + (spec_.tls != nullptr ? " with TLS" : ""),
               {{"listener", spec_.name}, {"address", spec_.address.text()}});
    accept();
  }
  void stop() { acceptor_.close(); }
  [[nodiscard]] const ListenerSpec& spec() const { return spec_; }

 private:
  void accept() {
    acceptor_.async_accept([this](const ErrorCode& error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) return accept_later(error);
      accept();
      hand_over(Descriptor(socket.release()));
    });
  }

  /// With no descriptor left the client stays in the backlog, so trying again at once would spin.
  void accept_later(const ErrorCode& error) {
    retry_.expires_after(accept_retry);
    retry_.async_wait([this](const ErrorCode& /*cancelled*/) { accept(); });
    log::write(log::rare("accept_failed", log::Level::error),
               spec_.name + ": cannot accept connections: " + error.message(), {{"listener", spec_.name}});
  }

  void hand_over(Descriptor socket) {
    if (MemoryReserve::running_out()) return;
    std::shared_ptr<void> seat = seats_.take();
    const bool admitted = seat != nullptr;
    if (!admitted) {
      log::write(log::rare("too_many_connections", log::Level::warning),
                 spec_.name + ": refusing connections beyond " + std::to_string(spec_.max_connections),
                 {{"listener", spec_.name}});
      seat = spare_seats_.take();
      if (!seat) return;
    }
    Worker& worker = (*workers_)[accepted_++ % workers_->size()];
    worker.post([&worker, arrival = Arrival{std::move(socket), &spec_, std::move(seat), admitted}]() mutable {
      worker.adopt(std::move(arrival));
    });
  }

  ListenerSpec spec_;
  std::deque<Worker>* workers_;
  tcp::acceptor acceptor_;
  asio::steady_timer retry_;
  Seats seats_;
  Seats spare_seats_;
  std::size_t accepted_ = 0;
};

}  // namespace

void fit_descriptor_limit(std::vector<ListenerSpec>& listeners, std::size_t threads) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) getrlimit(RLIMIT_NOFILE, &limit);

  const std::size_t for_redis = std::min<std::size_t>(limit.rlim_cur / 16, 256);
  const std::size_t reserved = 16 + for_redis + (6 * threads) + (8 * listeners.size());
  std::size_t wanted = 0;
  for (const ListenerSpec& spec : listeners) {
    wanted += static_cast<std::size_t>(static_cast<double>(spec.max_connections) * spec.sockets_each) +
              spare_seats(spec.max_connections);
  }
  if (reserved + wanted <= limit.rlim_cur) return;

  const std::size_t available = limit.rlim_cur - std::min<std::size_t>(reserved, limit.rlim_cur);
  for (ListenerSpec& spec : listeners) {
    spec.max_connections = std::max<std::size_t>(spec.max_connections * available / wanted, 2);
    log::warn(spec.name + ": at most " + std::to_string(spec.max_connections) +
              " connections, because the limit on open files is " + std::to_string(limit.rlim_cur));
  }
}

struct Network::Parts {
  explicit Parts(std::size_t threads) : workers(threads) {}

  std::deque<Worker> workers;
  std::deque<Listener> listeners;
};

Network::Network(std::vector<ListenerSpec> listeners, std::size_t threads)
    : parts_(std::make_unique<Parts>(threads)) {
  for (ListenerSpec& spec : listeners) parts_->listeners.emplace_back(std::move(spec), parts_->workers);
  for (Worker& worker : parts_->workers) worker.start();
  parts_->workers.front().post([this] {
    for (Listener& listener : parts_->listeners) listener.start();
  });
}

Network::~Network() {
  // From the accepting thread, so that no worker is handed a connection after it has been told to stop.
  parts_->workers.front().post([this] {
    for (Listener& listener : parts_->listeners) listener.stop();
    for (Worker& worker : parts_->workers) worker.post([&worker] { worker.shut_down(); });
  });
  for (Worker& worker : parts_->workers) worker.join();
}

std::uint16_t Network::port_of(std::string_view listener) const {
  const auto is_it = [&](const Listener& each) { return each.spec().name == listener; };
  return std::ranges::find_if(parts_->listeners, is_it)->spec().address.port;
}

}  // namespace weir::server
