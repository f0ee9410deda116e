#include "redis/script/script.hpp"

#include <utility>

#include "redis/script/script_call.hpp"
#include "redis/script/step_codec.hpp"

namespace weir::redis {

Script::Script(const detail::Timeline& time, Duration timeout, NodeId node, std::string channel_stem)
    : clock_(time),
      timeout_(timeout.count()),
      node_(node),
      channel_stem_(std::move(channel_stem)),
      identity_(node_text(node) + channel_stem_) {}

Script::~Script() = default;

std::string_view Script::source() const {
  return
#include "script.lua.inc"
      ;
}

std::unique_ptr<Call> Script::pack(std::span<Parcel* const> parcels) {
  return std::make_unique<ScriptCall>(parcels, clock_, timeout_, identity_);
}

std::string Script::channel() const { return channel_stem_ + node_text(node_); }

Moment Script::now(Tag tag) const { return clock_.estimate(tag, clock_.local()); }

}  // namespace weir::redis
