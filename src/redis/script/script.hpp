#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "redis/client/client.hpp"
#include "redis/script/redis_clock.hpp"
#include "redis/script/steps.hpp"
#include "system/timeline.hpp"

namespace weir::redis {

/// Turns steps into calls of the Lua script, and its replies into their results. Every parcel must be a Step.
class Script final : public Packer {
 public:
  /// If `time` is manual it stands in for Redis's clock, and keys live a day or more.
  /// A node's channel is `channel_stem` and its id.
  Script(const detail::Timeline& time, Duration timeout, NodeId node, std::string channel_stem);
  ~Script() override;

  [[nodiscard]] std::string_view source() const override;
  std::unique_ptr<Call> pack(std::span<Parcel* const> parcels) override;

  /// This node's own.
  [[nodiscard]] std::string channel() const;
  /// Redis's time, estimated from its latest reply for that tag. Before any, from this machine's wall clock.
  [[nodiscard]] Moment now(Tag tag) const;

 private:
  RedisClock clock_;
  Micros timeout_;
  NodeId node_;
  std::string channel_stem_;
  std::string identity_;  ///< the node's id and the stem, as the script takes them
};

}  // namespace weir::redis
