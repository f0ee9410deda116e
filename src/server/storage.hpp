#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/serve.hpp"
#include "server/state_file.hpp"
#include "weir/redis.hpp"
#include "weir/rules.hpp"

namespace weir::server {

/// The URL that --store gives, or else the rules do; none for memory. It does not connect. Throws InvalidRule,
/// which says where the mistake is and never repeats the URL.
std::optional<std::string> redis_url(const Rules& rules, std::string_view flag = {});

/// Where a server's counts are: in Redis, or in memory and perhaps a state file.
class Storage {
 public:
  /// `address` is the API's, which names the default state file. The default cap on bytes is lowered to `room`.
  /// Throws Failure or InvalidRule.
  Storage(const ServeOptions& options, const Rules& rules, std::string_view address, std::size_t room);

  [[nodiscard]] Store store() const { return redis_ ? Store(*redis_) : Store(*memory_); }
  /// Of what this process keeps.
  [[nodiscard]] MemoryStats memory_stats() const { return redis_ ? redis_->stats().memory : memory_->stats(); }

  [[nodiscard]] const std::optional<RedisStore>& redis() const { return redis_; }
  [[nodiscard]] const std::optional<MemoryStore>& memory() const { return memory_; }
  [[nodiscard]] const std::optional<StateFile>& file() const { return file_; }

 private:
  std::optional<StateFile> file_;
  std::optional<MemoryStore> memory_;
  std::optional<RedisStore> redis_;
};

}  // namespace weir::server
