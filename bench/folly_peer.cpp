#include "folly_peer.hpp"

#include <folly/TokenBucket.h>
#include <folly/container/F14Map.h>

#include <array>
#include <mutex>
#include <string>

namespace weir::bench {
namespace {

struct Numbers {
  explicit Numbers(const Workload& work)
      : rate(static_cast<double>(work.count) / static_cast<double>(work.period.count())),
        burst(static_cast<double>(work.burst)) {}

  /// A folly bucket fills from this time on, so it starts full as weir's does.
  [[nodiscard]] double zero_time() const { return -burst / rate; }

  double rate;
  double burst;
};

struct Unpadded : folly::TokenBucketPolicyDefault {
  using align = std::integral_constant<std::size_t, 0>;
};

}  // namespace

class FollyTable {
 public:
  explicit FollyTable(const Workload& work) : numbers_(work) {}

  bool consume(std::string_view key, double cost) {
    const std::size_t hash = folly::HeterogeneousAccessHash<std::string>{}(key);
    Shard& shard = shards_[(hash >> 40U) % shards_.size()];  // F14 itself uses the lowest and highest bits
    const std::lock_guard hold(shard.mutex);
    auto found = shard.buckets.find(shard.buckets.prehash(key, hash), key);
    if (found == shard.buckets.end()) found = shard.buckets.try_emplace(key, numbers_.zero_time()).first;
    return found->second.consume(cost, numbers_.rate, numbers_.burst);
  }

 private:
  struct alignas(128) Shard {
    std::mutex mutex;
    folly::F14ValueMap<std::string, folly::BasicDynamicTokenBucket<Unpadded>> buckets;
  };

  Numbers numbers_;
  std::array<Shard, 256> shards_;
};

Loop folly_bucket(const Workload& work) {
  const Numbers numbers(work);
  auto bucket = std::make_shared<folly::TokenBucket>(numbers.rate, numbers.burst, numbers.zero_time());
  bucket->consume(static_cast<double>(work.first_cost));
  return loop_of([bucket](std::size_t /*number*/) { return bucket->consume(1); });
}

std::shared_ptr<FollyTable> filled_folly_table(const Workload& work, std::size_t keys) {
  auto table = std::make_shared<FollyTable>(work);
  for (std::size_t index = 0; index < keys; ++index) {
    table->consume(Key(index).text(), static_cast<double>(work.first_cost));
  }
  return table;
}

Loop folly_keyed(const Workload& work, const KeyStream& stream) {
  return loop_of([table = filled_folly_table(work, stream.keys()), &stream](std::size_t number) {
    return table->consume(stream[number], 1);
  });
}

}  // namespace weir::bench
