#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "redis/client/client.hpp"
#include "redis/script/steps.hpp"
#include "system/timeline.hpp"

namespace weir::redis {

/// What one request wants of a limit with `prefetch`.
struct Draw {
  const ScriptRule* rule = nullptr;
  detail::Fingerprint key;  ///< stands for `name`
  std::string_view name;    ///< in Redis
  Tag tag = 0;
  std::int64_t cost = 1;   ///< within the rule's size
  std::int64_t ahead = 0;  ///< see Ask
  bool alone = false;      ///< the request has no other limit, so put_back() will not be called
  /// It has a line to get through, which moves a round trip at a time, so permits fetched for it would go stale.
  /// If try_draw() cannot answer, it is decided in Redis with its other limits, and note_decided() is told.
  bool in_slow_line = false;
};

struct Drawn {
  enum class Result : std::uint8_t { taken, refused, paused, store_down };

  Result result = Result::taken;
  Micros wait = 0;           ///< when to ask again; above 0 if refused or paused
  Standing standing;         ///< an estimate, after this answer
  std::uint64_t batch = 0;   ///< for put_back()
  bool maybe_taken = false;  ///< with `store_down`, if the reply was lost
};

class Pool;
struct Chores;

/// Permits taken from Redis ahead of need, for each hot key. Thread-safe.
class Prefetcher {
 public:
  /// Told of permits that were handed out, in lumps, within a tick of the fact. Called with no lock held.
  using Spent = std::function<void(const ScriptRule& rule, detail::Fingerprint key, std::int64_t count)>;

  /// Close `client` before destroying this.
  Prefetcher(Client& client, const detail::Timeline& time, std::uint32_t weight, Spent spent);
  ~Prefetcher();

  /// Never blocks. True, with `drawn` set, if it could answer now. Otherwise it has drawn nothing.
  bool try_draw(const Draw& draw, Drawn& drawn);
  /// Never blocks. `done` is called once, on any thread and perhaps at once, within two timeouts: it may have to
  /// wait for a fetch that is on its way, and then for its own.
  void draw(const Draw& draw, std::function<void(const Drawn&)> done);
  /// What Redis made of a draw `in_slow_line`, which was sent at that time.
  void note_decided(const Draw& draw, const Take& outcome, Micros sent);
  /// For permits that were taken for a request which another limit then refused.
  void put_back(detail::Fingerprint key, const Drawn& drawn, std::int64_t cost);

  /// After a reset or a pause: drops the key's permits and what is remembered of it.
  void forget(detail::Fingerprint key);
  /// After a reload, and before closing: gives all unused permits back.
  void return_all();
  /// Gives stale permits back and drops idle keys. Call it every 50 ms or so.
  void tick();

 private:
  struct Shard;

  Shard& shard_of(detail::Fingerprint key);
  void draw_from_redis(const Draw& draw, std::function<void(const Drawn&)> done);
  void run(Shard& shard, Pool* pool, Chores& chores);
  void sweep(bool everything);

  Client* client_;
  const detail::Timeline* time_;
  std::uint32_t weight_;
  Spent spent_;
  std::vector<Shard> shards_;
};

}  // namespace weir::redis
