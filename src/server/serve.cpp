#include "server/serve.hpp"

#include <sched.h>
#include <sysexits.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include "server/access.hpp"
#include "server/failure.hpp"
#include "server/housekeeper.hpp"
#include "server/http/admin.hpp"
#include "server/http/api.hpp"
#include "server/log.hpp"
#include "server/network.hpp"
#include "server/rules_watcher.hpp"
#include "server/state_file.hpp"
#include "text/units.hpp"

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

MemoryStore open_store(const ServeOptions& options, MemoryOptions memory, const std::optional<StateFile>& state) {
  memory.max_keys = options.max_keys.value_or(memory.max_keys);
  memory.max_bytes = options.max_bytes.value_or(memory.max_bytes);
  return state ? state->load(memory) : MemoryStore(memory);
}

std::optional<StateFile> open_state(const ServeOptions& options, const std::optional<Door>& http) {
  if (detail::same_word(options.state, "none") || detail::same_word(options.state, "off")) return std::nullopt;
  if (options.state.empty()) return StateFile::by_default(options.rules, http ? http->address.text() : "off");
  for (const std::filesystem::path& other :
       {options.rules, options.token_file, options.tls_cert, options.tls_key}) {
    if (std::error_code absent; std::filesystem::equivalent(options.state, other, absent)) {
      throw Failure(EX_USAGE, "--state: " + other.string() + " is one of the server's own inputs");
    }
  }
  return StateFile(options.state);
}

class Server {
 public:
  explicit Server(const ServeOptions& options)
      : options_(&options),
        rules_(options.rules),
        access_(options),
        http_(access_.door("http", options.http)),
        admin_(access_.door("admin", options.admin)),
        state_(open_state(options, http_)),
        store_(open_store(options, rules_.first_rules().memory, state_)),
        engine_(rules_.first_rules().policies, store_, options.engine),
        housekeeper_(store_, state_ ? &*state_ : nullptr, options.save_every) {}

  int run(const Signals& signals) {
    {
      const Network network(listeners(), options_->threads.value_or(usable_cores()));
      while (handle(signals.wait(RulesWatcher::poll_period))) {
      }
      log::info("stopping");
    }
    return housekeeper_.finish() ? EX_OK : EX_IOERR;
  }

 private:
  /// False if it is time to stop.
  bool handle(int signal) {
    if (signal == SIGINT || signal == SIGTERM) return false;
    if (signal == SIGHUP) {
      rules_.reload(engine_);
    } else {
      rules_.poll(engine_);
    }
    return true;
  }

  std::vector<ListenerSpec> listeners() {
    std::vector<ListenerSpec> specs;
    const auto add = [&](const Door& door, std::size_t max_connections, SessionFactory sessions) {
      specs.push_back(
          {door.name, door.address, door.tls, max_connections, options_->timeouts, std::move(sessions)});
    };
    if (http_) add(*http_, options_->max_connections, http::api_sessions(engine_, http_->token));
    if (admin_)
      add(*admin_, max_admin_connections, http::admin_sessions([this] { return metrics(); }, admin_->token));
    return specs;
  }

  [[nodiscard]] std::vector<http::Metric> metrics() const {
    const MemoryStats stats = store_.stats();
    return {{"weir_store_keys", "Keys in the store, with tickets, pauses and remembered ids.", stats.keys},
            {"weir_store_bytes", "Memory that the store uses.", stats.bytes},
            {"weir_store_full_refusals_total", "Calls refused because the store was at a cap.", stats.refused_full},
            {"weir_waiters", "Requests in a queue.", engine_.waiters()},
            {"weir_reloads_total", "Reloads of the rules that took effect.", rules_.reloads()},
            {"weir_reload_failures_total", "Reloads that left the old rules in place.", rules_.failed_reloads()},
            {"weir_save_failures_total", "Saves of the state file that failed.", housekeeper_.failed_saves()}};
  }

  const ServeOptions* options_;
  RulesWatcher rules_;
  Access access_;
  std::optional<Door> http_;
  std::optional<Door> admin_;
  std::optional<StateFile> state_;
  MemoryStore store_;
  Engine engine_;
  Housekeeper housekeeper_;
};

}  // namespace

int serve(const ServeOptions& options) {
  const Signals signals;
  try {
    // The URL is not repeated, because it may hold a password.
    if (!detail::same_word(options.store, "memory"))
      throw Failure(EX_CONFIG, "--store: the only store in this version is \"memory\"");
    if (options.http == "off" && options.admin == "off") throw Failure(EX_USAGE, "every listener is off");
    return Server(options).run(signals);
  } catch (const Failure& failure) {
    log::error(failure.what());
    return failure.exit_code();
  }
}

}  // namespace weir::server
