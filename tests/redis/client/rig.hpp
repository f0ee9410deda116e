#pragma once

// A client with a script that counts: each parcel adds one to its keys, and learns the first key's new value.

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "redis/client/client.hpp"
#include "redis/support/proxy.hpp"
#include "redis/support/servers.hpp"
#include "weir/error.hpp"
#include "weir/later.hpp"

namespace weir::testing {

using namespace std::chrono_literals;
using redis::Fate;
using redis::Tag;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// What the script does for a call, as its first parcel asks.
enum class Trick : std::uint8_t {
  none,
  ask_once_to_repack,
  always_ask_to_repack,
  fail_after_writing,
  talk_nonsense
};

struct Job {
  std::vector<std::string> keys{"n"};
  Tag tag = 0;
  Trick trick = Trick::none;
  std::string ballast{};            ///< sent, and sent back
  std::function<void()> then = {};  ///< run in the `done` callback
};

class Count : public redis::Parcel {
 public:
  explicit Count(Job its_job);

  /// Blocks as a caller of the store does.
  Fate fate();
  /// 0 unless it is done.
  int value() { return fate() == Fate::done ? counted : 0; }
  [[nodiscard]] bool settled() const { return promise_->kept(); }

  Job job;
  int counted = 0;
  std::thread::id settled_on;

 private:
  std::shared_ptr<detail::Promise> promise_ = std::make_shared<detail::Promise>();
  Fate fate_ = Fate::unknown;
};

class CountPacker : public redis::Packer {
 public:
  static constexpr std::size_t most_parcels = 10;

  [[nodiscard]] std::string_view source() const override;
  std::unique_ptr<redis::Call> pack(std::span<redis::Parcel* const> parcels) override;
};

/// With a timeout that a loaded machine does not reach.
RedisOptions patient(Duration timeout = 20s);

/// Thread-safe.
class Rig {
 public:
  explicit Rig(const std::string& url, RedisOptions options = patient());

  /// Puts the tag's text before each key.
  Count& send(Job job = {});
  /// Sends and waits, on this thread if the client will.
  Count& call(Job job = {});
  /// All in one Batch. Gives their values.
  std::vector<int> call_together(const std::vector<Job>& jobs);
  [[nodiscard]] bool comes_back(Tag tag = 0) const;
  [[nodiscard]] std::vector<std::string> log() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> log_;
  std::deque<Count> counts_;
  CountPacker packer_;

 public:
  redis::Client client;
};

/// Takes the messages of the channel "news".
class Mailbox {
 public:
  std::function<void(std::string_view)> slot();
  /// Publishes `message` until it arrives.
  [[nodiscard]] bool gets_through(const RedisServer& server, const std::string& message);

 private:
  std::mutex mutex_;
  std::string last_;
};

/// first, first + 1, ... last
std::vector<int> sequence(int first, int last);
/// The message of the StoreDown that connecting throws.
std::string refusal(const std::string& url, const RedisOptions& options = patient());

}  // namespace weir::testing
