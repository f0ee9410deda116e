#pragma once

// Getting script calls to the right Redis and their replies back. Nothing here knows what a limit is.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/redis.hpp"

namespace weir::redis {

/// Which of a Cluster's hash tags some keys have. Anywhere else it is 0.
using Tag = std::uint32_t;

enum class Fate : std::uint8_t {
  done,
  not_run,  ///< certainly changed nothing
  unknown   ///< sent and never answered, or failed halfway
};

/// Work for the script, on keys of one tag.
class Parcel {
 public:
  virtual ~Parcel() = default;

  Tag tag = 0;
  /// Called once with no lock held, on any thread and perhaps inside send(). It may send more, and destroy the
  /// parcel. It must not block.
  std::function<void(Fate)> done;
};

/// One call of the script, for some parcels.
class Call {
 public:
  virtual ~Call() = default;

  /// Takes the script's reply, which is one string, and fills in the parcels. False if the script did nothing and
  /// wants them packed again. Throws if the reply makes no sense.
  virtual bool unpack(std::string_view reply) = 0;

  std::size_t parcels = 0;
  std::vector<std::string_view> keys;  ///< never empty
  std::vector<std::string_view> arguments;
};

/// Thread-safe.
class Packer {
 public:
  virtual ~Packer() = default;
  [[nodiscard]] virtual std::string_view source() const = 0;
  /// Packs the first parcel, and as many of the next as one call should hold. All have one tag.
  virtual std::unique_ptr<Call> pack(std::span<Parcel* const> parcels) = 0;
};

struct ClientStats {
  bool connected = false;
  std::uint64_t calls = 0;
  std::uint64_t errors = 0;
  Histogram latency{};
  Duration degraded_time{};
};

/// One Redis deployment: a server, a primary behind Sentinels, or a Cluster. Thread-safe.
class Client {
 public:
  /// Connects. Throws InvalidRule or StoreDown. `options.log` must be set, and `packer` must outlive the client.
  Client(std::string_view url, const RedisOptions& options, Packer& packer);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// 1 unless this is a Cluster.
  [[nodiscard]] Tag tags() const;
  /// What a key must hold to have that tag, such as "{7f}". Empty unless this is a Cluster.
  [[nodiscard]] std::string_view tag_text(Tag tag) const;

  /// Never blocks. Parcels of one tag run in the order sent, except that one which Redis turns back (its slot has
  /// moved, or it must be packed again) can be overtaken. None is ever run twice. Each has its fate within the
  /// timeout, not counting its time in a Pipeline's backlog, and at once while its primary is known to be away.
  void send(Parcel& parcel);
  /// False while send() would fail at once.
  [[nodiscard]] bool reachable(Tag tag) const;

  /// Keeps a subscription to `channel` for as long as the client lasts. Messages can be lost. Call it once at most.
  void listen(std::string channel, std::function<void(std::string_view message)> heard);
  /// Blocks until every key that begins with `prefix` is deleted. Works after close() too. Throws StoreDown.
  void erase(std::string_view prefix);
  /// Waits, for two seconds at most, for the parcels already sent and for those that they lead to, and stops
  /// every thread. Later parcels are `not_run`. No callback may call this or destroy the client.
  void close();

  [[nodiscard]] ClientStats stats() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::redis
