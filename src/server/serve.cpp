#include "server/serve.hpp"

#include <sched.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "server/access.hpp"
#include "server/admin/listener.hpp"
#include "server/envoy_watcher.hpp"
#include "server/explain/desk.hpp"
#include "server/failure.hpp"
#include "server/gateway/gateway_session.hpp"
#include "server/gateway/pool.hpp"
#include "server/grpc/grpc_session.hpp"
#include "server/housekeeper.hpp"
#include "server/http/api.hpp"
#include "server/log.hpp"
#include "server/memory_cap.hpp"
#include "server/monitor.hpp"
#include "server/network.hpp"
#include "server/resp/resp_session.hpp"
#include "server/rules_watcher.hpp"
#include "server/shortage.hpp"
#include "server/storage.hpp"

namespace weir::server {
namespace {

constexpr std::size_t max_admin_connections = 256;

/// Holds the server's signals back from this thread and those that it starts, until they are asked for.
class Signals {
 public:
  Signals() {
    sigemptyset(&set_);
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&set_, number);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
    // A closed log or a cap on file size should fail one write, not end the server.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
  }

  /// Negative if none came.
  [[nodiscard]] int wait(std::chrono::nanoseconds under_a_second) const {
    const timespec timeout{.tv_sec = 0, .tv_nsec = under_a_second.count()};
    return sigtimedwait(&set_, nullptr, &timeout);
  }

 private:
  sigset_t set_{};
};

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

void warn_of_undecided(std::string_view cause) {
  log::write(log::rare("envoy_undecided", log::Level::warning),
             "a call from Envoy was answered OVER_LIMIT, because " + std::string(cause));
}

class Server {
 public:
  explicit Server(const ServeOptions& options)
      : options_(&options),
        room_for_store_(fit_memory_cap(threads())),
        rules_(options.rules, options.store),
        envoy_files_(options.envoy_config, rules_.policies()),
        access_(options),
        http_(access_.door("http", options.http)),
        admin_(access_.door("admin", options.admin)),
        resp_(access_.door("resp", options.resp)),
        grpc_(access_.door("grpc", options.grpc)),
        gateway_(access_.door("gateway", options.gateway)),
        listeners_(plan_listeners()),
        storage_(options, rules_.first_rules(), http_ ? http_->address.text() : "off", room_for_store_),
        engine_(rules_.first_rules().policies, storage_.store(), engine_options()),
        envoy_(engine_, envoy_files_.domains(), warn_of_undecided),
        housekeeper_(storage_, options.save_every),
        monitor_(engine_, storage_, options.engine.count, options.name),
        desk_(engine_, rules_.current()) {
    const auto impose_rules = [this](const std::string& text) { return impose(text); };
    admin_api_.emplace(options, admin::Sources{engine_, storage_, rules_, monitor_, hot_keys_, impose_rules});
    if (admin_) admin_listener_.emplace(options, *admin_, *admin_api_, [this] { return metrics(); });
  }

  int run(const Signals& signals) {
    {
      for (ListenerSpec& spec : listeners_) spec.make_session = sessions_of(spec);
      const Network network(std::move(listeners_), threads());
      if (admin_) admin_listener_->announce(network.port_of("admin"));
      while (handle(signals.wait(RulesWatcher::poll_period))) {
      }
      log::write({"stopping"}, "stopping");
    }
    return housekeeper_.finish() ? EX_OK : EX_IOERR;
  }

 private:
  /// False if it is time to stop.
  bool handle(int signal) {
    if (signal == SIGINT || signal == SIGTERM) return false;
    const std::lock_guard lock(reloading_);
    survive("reloading", [&] {
      if (rules_.poll(engine_, signal == SIGHUP)) spread_rules();
      if (envoy_files_.poll(signal == SIGHUP)) envoy_.publish(envoy_files_.domains());
    });
    survive("monitoring", [this] {
      reserve_.refill();
      monitor_.tick(rules_.current()->alerts);
      log::report_left_out();
    });
    return true;
  }

  /// On any thread.
  bool impose(const std::string& text) {
    const std::lock_guard lock(reloading_);
    const bool taken = rules_.impose(text, engine_);
    if (taken) spread_rules();
    return taken;
  }

  void spread_rules() {
    envoy_files_.set_policies(rules_.policies());
    envoy_.publish(envoy_files_.domains());
    desk_.set_rules(rules_.current());
    if (admin_) hot_keys_.set_policies(rules_.policies());
  }

  EngineOptions engine_options() {
    EngineOptions options = options_->engine;
    options.max_waiters = options_->max_waiters.value_or(default_max_waiters());
    if (!admin_ || !options.count) return options;
    hot_keys_.set_policies(rules_.policies());
    options.watch = std::bind_front(&admin::HotKeys::note, &hot_keys_);
    return options;
  }

  [[nodiscard]] std::size_t threads() const { return options_->threads.value_or(usable_cores()); }

  /// Without their sessions, which need the engine.
  [[nodiscard]] std::vector<ListenerSpec> plan_listeners() const {
    std::vector<ListenerSpec> specs;
    const auto add = [&](const Door& door) -> ListenerSpec& {
      specs.push_back({door.name, door.address, door.tls, options_->max_connections, options_->timeouts, {}});
      return specs.back();
    };
    if (http_) add(*http_);
    if (admin_) add(*admin_).max_connections = max_admin_connections;
    if (resp_) add(*resp_);
    if (grpc_) add(*grpc_).timeouts.idle = forever;
    if (gateway_) {
      ListenerSpec& spec = add(*gateway_);
      spec.timeouts.drain = options_->drain;
      spec.sockets_each = 2 + gateway::idle_for_each_client;
    }
    fit_descriptor_limit(specs, threads());
    return specs;
  }

  /// A waiter holds a connection, and a full listener turns a call away before its priority is known.
  [[nodiscard]] std::size_t default_max_waiters() const {
    const auto spec = std::ranges::find_if(listeners_, [](const auto& each) { return each.name != "admin"; });
    const std::size_t connections = spec == listeners_.end() ? options_->max_connections : spec->max_connections;
    return connections - (connections / 4);
  }

  SessionFactory sessions_of(const ListenerSpec& spec) {
    const std::string& listener = spec.name;
    if (listener == "admin") return admin_listener_->sessions();
    if (listener == "resp") return resp::sessions(engine_, resp_->token);
    if (listener == "grpc") return grpc::sessions(envoy_, grpc_->token, options_->timeouts);
    if (listener == "gateway") {
      return gateway::sessions(engine_, rules_.routes(), gateway::thread_pools(spec.max_connections, threads()),
                               {options_->timeouts.client, storage_.redis().has_value()});
    }
    const envoy::Service* envoy = grpc_ || !options_->envoy_config.empty() ? &envoy_ : nullptr;
    return http::api_sessions(engine_, rules_.routes(), http_->token, envoy, &desk_);
  }

  [[nodiscard]] std::string metrics() const {
    return monitor_.metrics({rules_.reloads() + envoy_files_.reloads(),
                             rules_.failed_reloads() + envoy_files_.failed_reloads(), housekeeper_.failed_saves()});
  }

  const ServeOptions* options_;
  std::size_t room_for_store_;
  MemoryReserve reserve_;
  RulesWatcher rules_;
  EnvoyWatcher envoy_files_;
  Access access_;
  std::optional<Door> http_;
  std::optional<Door> admin_;
  std::optional<Door> resp_;
  std::optional<Door> grpc_;
  std::optional<Door> gateway_;
  std::vector<ListenerSpec> listeners_;  ///< until it runs
  Storage storage_;
  admin::HotKeys hot_keys_;
  Engine engine_;
  envoy::Service envoy_;
  Housekeeper housekeeper_;
  Monitor monitor_;
  explain::Desk desk_;
  std::mutex reloading_;
  std::optional<admin::Api> admin_api_;
  std::optional<admin::Listener> admin_listener_;
};

}  // namespace

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

int serve(const ServeOptions& options) {
  const Signals signals;
  log::set_format(options.log_format);
  try {
    if (options.http == "off" && options.admin == "off" && options.resp == "off" && options.grpc == "off" &&
        options.gateway == "off")
      throw Failure(EX_USAGE, "every listener is off");
    const int exit_code = Server(options).run(signals);
    log::report_left_out(std::chrono::steady_clock::time_point::max());
    return exit_code;
  } catch (const Failure& failure) {
    log::error(failure.what());
    return failure.exit_code();
  } catch (const InvalidRule& error) {
    // In text it begins with FILE:LINE, as from `weir check`.
    if (options.log_format == log::Format::text) throw;
    log::error(error.what());
    return EX_CONFIG;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    log::error(std::string("cannot serve: ") + cause_of(error));
    return EX_OSERR;
  }
}

}  // namespace weir::server
