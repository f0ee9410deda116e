// RedisStore: what the engine asks of it, and the node that does the work in this process.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>

#include "engine/shared_backend.hpp"
#include "redis/boards.hpp"
#include "redis/client/url.hpp"
#include "redis/deliberation.hpp"
#include "redis/items.hpp"
#include "redis/node.hpp"
#include "redis/script/step_codec.hpp"
#include "text/units.hpp"
#include "weir/error.hpp"
#include "weir/metrics.hpp"
#include "weir/redis.hpp"

namespace weir {
namespace detail {
namespace {

using redis::Fate;
using redis::Node;
using redis::SharedRule;

RedisOptions completed(RedisOptions options) {
  if (!options.log) {
    options.log = [](Severity /*severity*/, std::string_view text) {
      std::fprintf(stderr, "weir: %.*s\n", static_cast<int>(text.size()), text.data());
    };
  }
  if (options.scratch) {
    Ticket random;
    fill_randomly(std::as_writable_bytes(std::span(&random, 1)));
    options.prefix += ":scratch-" + random.text();
    options.remember_refusals = false;
  }
  return options;
}

}  // namespace

class RedisBackend final : public SharedBackend {
 public:
  RedisBackend(std::string_view url, const RedisOptions& options)
      : url_(url), options_(completed(options)), time_(options.memory.clock), node_(new_node()) {}
  RedisBackend(const RedisBackend&) = delete;
  RedisBackend& operator=(const RedisBackend&) = delete;
  ~RedisBackend() override {
    if (!node_.load()->left_behind()) delete node_.load();
  }

  [[nodiscard]] const Timeline& timeline() const override { return time_; }
  [[nodiscard]] const Hasher& hasher() const override { return hasher_; }

  std::vector<const Rule*> adopt(std::span<const RuleSpec> specs) override {
    Node& here = node();
    const std::vector<const SharedRule*> rules = catalog_.adopt(specs, here.script.now(0).now);
    here.local.adopt(rules);
    here.refusals.forget_all();
    here.prefetcher.return_all();
    return {rules.begin(), rules.end()};
  }

  StoreStats census() override {
    StoreStats all = node().local.store().census();
    all.redis = stats();
    return all;
  }

  void serve(WaitRoom& room) override {
    room_ = &room;
    node().serve(room_);
  }

  void stop_serving(WaitRoom& room) override {
    if (room_ != &room) return;  // another engine has taken over
    room_ = nullptr;
    if (!node_.load()->left_behind()) node().serve(nullptr);
  }

  std::shared_ptr<Inquiry> prepare(const Order& order, const Request& request, Caller caller) override {
    return std::make_shared<redis::Deliberation>(node(), order, request, caller);
  }

  Later<bool> release(Ticket ticket, const Settlement& settlement) override {
    return node().tickets.release(ticket, settlement);
  }
  Later<bool> renew(Ticket ticket) override { return node().tickets.renew(ticket); }

  Later<bool> reset(std::span<const Claim> claims, const Attributes& attrs) override {
    node().local.reset(claims);
    for (const Claim& claim : claims) {
      node().arrears.forgive(node().names.state(SharedRule::of(*claim.rule), attrs).tag, claim.key);
    }
    return change(claims, attrs, redis::Reset());
  }

  Later<bool> pause(std::span<const Claim> claims, const Attributes& attrs, Micros length) override {
    node().local.pause(claims, length);
    redis::Pause step;
    step.length = length;
    return change(claims, attrs, step);
  }

  const Rule& intern(const RuleSpec& spec) override { return catalog_.intern(spec); }
  Later<Statement> submit(const Submission& submission, std::span<const Item> items) override {
    return redis::submit(node(), submission, items);
  }
  Later<bool> forget(const Claim& claim, std::string_view key) override {
    return redis::forget(node(), claim, key);
  }

  RedisStats stats() {
    Node& here = node();
    const redis::ClientStats client = here.client.stats();
    return {client.connected, here.heartbeat.nodes(),     client.calls,   client.errors,       here.degraded,
            here.remembered,  here.local.store().stats(), client.latency, client.degraded_time};
  }

  std::vector<RedisNode> nodes() { return node().heartbeat.roster(redis::node_text(node().id)); }

  std::future<redis::Board> post(std::string_view board, redis::Posting posting) {
    redis::Post step;
    step.key = node().names.board(board).text;
    step.name = std::move(posting.name);
    step.text = std::move(posting.text);
    step.life = posting.life.count();
    std::promise<redis::Board> answer;
    std::future<redis::Board> future = answer.get_future();
    redis::dispatch(node().client, std::move(step), [answer = std::move(answer)](auto& sent, Fate fate) mutable {
      try {
        if (fate != Fate::done) redis::throw_store_down();
        answer.set_value(std::move(sent.others));
      } catch (const StoreDown&) {
        answer.set_exception(std::current_exception());
      }
    });
    return future;
  }

 private:
  Node* new_node() { return new Node(url_, options_, time_, hasher_, catalog_); }

  /// In a forked child the parent's node has no threads, and its sockets and locks are the parent's.
  Node& node() {
    if (node_.load()->left_behind()) [[unlikely]] {
      const std::lock_guard lock(forking_);
      if (node_.load()->left_behind()) node_ = new_node();
      node_.load()->serve(room_);
    }
    return *node_;
  }

  /// Sends a copy of `blank` to each tag that the claims are in, and forgets what this node knew of them.
  template <class Chosen>
  Later<bool> change(std::span<const Claim> claims, const Attributes& attrs, const Chosen& blank) {
    Node& here = node();
    std::map<redis::Tag, Chosen> steps;
    std::vector<Fingerprint> lines;
    for (const Claim& claim : claims) {
      lines.push_back(claim.key);
      const SharedRule& rule = SharedRule::of(*claim.rule);
      if (rule.on_node()) continue;
      redis::KeyName name = here.names.state(rule, attrs);
      here.refusals.forget(name.text);
      here.prefetcher.forget(claim.key);
      steps.try_emplace(name.tag, blank).first->second.targets.push_back({&rule.script, std::move(name.text)});
    }
    const auto answer = std::make_shared<Promise>();
    const auto join = redis::confirmation(answer);
    for (auto& [tag, step] : steps) {
      step.tag = tag;
      redis::dispatch(here.client, std::move(step), [&here, join, lines](const Chosen& sent, Fate fate) {
        for (const redis::Target& target : sent.targets) here.refusals.forget(target.key);
        for (const Fingerprint line : lines) here.prefetcher.forget(line);
        join->note(fate);
      });
    }
    here.call_first(lines);
    return Later<bool>(answer);
  }

  std::string url_;
  RedisOptions options_;
  Timeline time_;
  Hasher hasher_;
  redis::Catalog catalog_{hasher_, time_};
  WaitRoom* room_ = nullptr;
  std::mutex forking_;
  std::atomic<Node*> node_;
};

}  // namespace detail

namespace {

std::shared_ptr<detail::Backend> connect(std::string_view url, const RedisOptions& options) {
  RedisStore::validate(url, options);
  return std::make_shared<detail::RedisBackend>(url, options);
}

}  // namespace

RedisStore::RedisStore(std::string_view url, const RedisOptions& options) : Store(connect(url, options)) {}

void RedisStore::validate(std::string_view url, const RedisOptions& options) {
  const bool tls_files = !options.ca_file.empty() || !options.cert_file.empty() || !options.key_file.empty();
  if (!redis::transport::parse_url(url).tls && tls_files) {
    throw InvalidRule(
        "the Redis URL is not for TLS, so the certificate files would go unused; begin it with rediss");
  }
  const auto is_plain = [](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           std::string_view("_.:/-").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (options.prefix.empty() || options.prefix.size() > bounds::max_name ||
      !std::ranges::all_of(options.prefix, is_plain)) {
    throw InvalidRule("a prefix is 1 to 128 letters, digits and _ . : / -");
  }
  if (options.timeout < bounds::min_period || options.timeout > RedisOptions::max_timeout) {
    throw InvalidRule("Redis's timeout must be from 1 ms to 1 minute");
  }
  if (options.weight < 1 || options.weight > RedisOptions::max_weight)
    throw InvalidRule("a weight must be from 1 to 1,000,000");
  if (options.hash_tags < 1 || options.hash_tags > RedisOptions::max_hash_tags) {
    throw InvalidRule("hash_tags must be from 1 to 16,384");
  }
}

detail::RedisBackend& RedisStore::redis() const { return static_cast<detail::RedisBackend&>(backend()); }
RedisStats RedisStore::stats() const { return redis().stats(); }
std::vector<RedisNode> RedisStore::nodes() const { return redis().nodes(); }

std::future<redis::Board> redis::post(const RedisStore& store, std::string_view board, Posting posting) {
  return static_cast<detail::RedisBackend&>(store.backend()).post(board, std::move(posting));
}

Store open_store(std::string_view url, const RedisOptions& options) {
  if (detail::same_word(url, "memory")) return MemoryStore(options.memory);
  return RedisStore(url, options);
}

}  // namespace weir
