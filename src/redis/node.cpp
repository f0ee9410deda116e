#include "redis/node.hpp"

#include <pthread.h>

#include <chrono>
#include <functional>
#include <string>

#include "engine/request_checks.hpp"
#include "system/small_heap.hpp"

namespace weir::redis {
namespace {

constexpr std::chrono::milliseconds tick_period{50};
constexpr std::uint64_t ticks_of_rest = 10;
constexpr std::uint64_t ticks_between_beats = 20;
constexpr std::uint64_t ticks_between_reports = 200;

constinit std::atomic<std::uint64_t> forks{0};

std::uint64_t watch_forks() {
  namespace heap = detail::small_heap;
  [[maybe_unused]] static const int watching = pthread_atfork(heap::lock_all, heap::unlock_all, [] {
    heap::unlock_all();
    ++forks;
  });
  return forks;
}

NodeId random_id() {
  NodeId id = 0;
  detail::fill_randomly(std::as_writable_bytes(std::span(&id, 1)));
  return id | 1U;
}

}  // namespace

Node::Node(std::string_view url, const RedisOptions& its_options, const detail::Timeline& its_time,
           const detail::Hasher& hasher, const Catalog& its_catalog)
    : options(its_options),
      time(its_time),
      catalog(its_catalog),
      id(random_id()),
      script(time, options.timeout, id, KeyNames::root_of(options.prefix) + "node:"),
      client(url, options, script),
      names(options.prefix, client),
      local(options.memory, hasher, options.weight),
      refusals(hasher, options.remember_refusals),
      arrears(client, local),
      heartbeat(client, names.roster(), options.weight, local),
      prefetcher(client, time, options.weight, std::bind_front(&Node::count_prefetched, this)),
      forks_(watch_forks()) {
  local.adopt(catalog.in_force());
  if (!options.unlisted) heartbeat.join();
  client.listen(script.channel(), [this](std::string_view message) { hear(message); });
  thread_ = net::start_thread("weir-node", [this] { run(); });
}

Node::~Node() {
  stop_.ring();
  thread_.join();
  catch_up(reachable_tags());
  prefetcher.return_all();
  if (!options.unlisted) heartbeat.leave();
  Batch::flush_now();  // a batch that outlives the client must not point to it
  client.close();
  Batch::flush_now();
  if (options.scratch) erase_scratch_keys();
}

void Node::erase_scratch_keys() {
  try {
    client.erase(names.root());
  } catch (const StoreDown&) {
    options.log(Severity::warning,
                "Redis cannot be reached, so the keys under " + names.root() + " stay until they expire");
  }
}

bool Node::left_behind() const { return forks.load(std::memory_order_relaxed) != forks_; }

void Node::run() {
  std::uint64_t resting_until = 0;
  for (std::uint64_t ticks = 1; !stop_.wait(net::Steady::now() + tick_period); ++ticks) {
    const Batch batch;
    if (ticks % ticks_between_beats == 0 && !options.unlisted) heartbeat.beat();
    if (ticks % ticks_between_reports == 0) report_degraded();
    const std::vector<bool> reachable = reachable_tags();
    permits.renew_due(reachable);
    prefetcher.tick();
    tickets.issued.sweep(time.now());
    if (arrears.has_failed()) resting_until = ticks + ticks_of_rest;
    if (ticks >= resting_until) catch_up(reachable);
  }
}

std::vector<bool> Node::reachable_tags() const {
  std::vector<bool> reachable(client.tags());
  for (Tag tag = 0; tag < client.tags(); ++tag) reachable[tag] = client.reachable(tag);
  return reachable;
}

void Node::catch_up(const std::vector<bool>& reachable) {
  arrears.send_some(reachable);
  tickets.catch_up(reachable);
}

void Node::report_degraded() {
  if (spoiled.exchange(false)) {
    options.log(Severity::warning,
                "a key under " + names.root() + " is not one that weir wrote; delete it, or use another prefix");
  }
  if (arrears.has_overflowed()) {
    options.log(Severity::warning,
                "too much has happened without Redis to keep it all; Redis will not be told the rest");
  }
  const std::uint64_t so_far = degraded;
  if (so_far == reported_) return;
  const std::uint64_t more = so_far - std::exchange(reported_, so_far);
  options.log(Severity::warning, "answers given without Redis in the last 10 s: " + std::to_string(more));
}

void Node::count_prefetched(const ScriptRule& rule, detail::Fingerprint key, std::int64_t count) {
  if (!SharedRule::of(rule.rule()).counted_here()) return;
  detail::Order order;
  order.claims.emplace_back(&rule.rule(), key, count, 0);
  detail::Transcript transcript{.copies = 1};
  local.record(order, transcript, {});
}

void Node::serve(detail::WaitRoom* room) {
  const std::lock_guard lock(room_mutex_);
  room_ = room;
}

void Node::call_first(std::span<const detail::Fingerprint> lines) {
  if (lines.empty()) return;
  const std::lock_guard lock(room_mutex_);
  if (room_ != nullptr) room_->call_first(lines);
}

void Node::hear(std::string_view message) {
  try {
    const Notice notice = Notice::from(message);
    detail::check_settlement(notice.settlement);
    if (notice.kind == Notice::Kind::call) call_first({&notice.line, 1});
    if (notice.kind == Notice::Kind::released || notice.kind == Notice::Kind::renewed) tickets.hear(notice);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): like a lost notice, it is made good when a lease ends
  }
}

}  // namespace weir::redis
