#include "server/storage.hpp"

#include <sysexits.h>

#include <utility>

#include "server/failure.hpp"
#include "server/log.hpp"
#include "text/units.hpp"

namespace weir::server {
namespace {

void validate(const std::string& origin, std::string_view url, const RedisOptions& options) {
  try {
    RedisStore::validate(url, options);
  } catch (const InvalidRule& error) {
    throw InvalidRule(origin + ": " + error.what());
  }
}

bool wants_no_state(const ServeOptions& options) {
  return detail::same_word(options.state, "none") || detail::same_word(options.state, "off");
}

std::optional<StateFile> open_state(const ServeOptions& options, std::string_view address) {
  if (wants_no_state(options)) return std::nullopt;
  if (options.state.empty())
    return StateFile::by_default(options.rules.empty() ? options.envoy_config : options.rules, address);
  for (const std::filesystem::path& other : {options.rules, options.envoy_config, options.token_file,
                                             options.admin_token_file, options.tls_cert, options.tls_key}) {
    if (std::error_code absent; std::filesystem::equivalent(options.state, other, absent)) {
      throw Failure(EX_USAGE, "--state: " + other.string() + " is one of the server's own inputs");
    }
  }
  return StateFile(options.state);
}

RedisOptions store_options(const ServeOptions& options, const Rules& rules, std::size_t room) {
  RedisOptions redis = rules.redis;
  if (!options.max_bytes && !rules.sets_max_bytes && room < redis.memory.max_bytes) {
    redis.memory.max_bytes = room;
    log::info("the store may take " + std::to_string(room >> 20U) + " MiB, to fit the cap on memory");
  }
  redis.memory.max_keys = options.max_keys.value_or(redis.memory.max_keys);
  redis.memory.max_bytes = options.max_bytes.value_or(redis.memory.max_bytes);
  redis.weight = options.weight;
  redis.log = [](Severity severity, std::string_view message) {
    // Load can make Redis come and go several times a second.
    log::write({"redis", severity == Severity::info ? log::Level::info : log::Level::warning, 20}, message);
  };
  return redis;
}

}  // namespace

std::optional<std::string> redis_url(const Rules& rules, std::string_view flag) {
  const std::string_view url = flag.empty() ? std::string_view(rules.store) : flag;
  if (detail::same_word(url, "memory")) return std::nullopt;
  validate(flag.empty() ? rules.store_origin : "--store", url, {});
  validate(rules.redis_origin, url, rules.redis);
  return std::string(url);
}

Storage::Storage(const ServeOptions& options, const Rules& rules, std::string_view address, std::size_t room) {
  const RedisOptions settings = store_options(options, rules, room);
  const std::optional<std::string> url = redis_url(rules, options.store);
  if (!url) {
    if (std::optional<StateFile> file = open_state(options, address)) file_.emplace(std::move(*file));
    memory_ = file_ ? file_->load(settings.memory) : MemoryStore(settings.memory);
    return;
  }
  if (!options.state.empty() && !wants_no_state(options)) {
    throw Failure(EX_USAGE, "--state: Redis keeps the counts, so there is no state file");
  }
  try {
    redis_.emplace(*url, settings);
  } catch (const StoreDown& error) {
    throw Failure(EX_UNAVAILABLE, error.what());
  }
  log::info("the counts are in Redis, under the prefix " + settings.prefix);
}

}  // namespace weir::server
