#include "rules/store_reader.hpp"

#include <array>
#include <filesystem>
#include <string>

#include "text/units.hpp"

namespace weir::rules {
namespace {

using namespace std::string_view_literals;

/// No message quotes the value, since a URL may hold a password.
std::string read_url(const Field& store, const Field& file) {
  for (const Field& entry : file.entries()) {
    // Between braces a comma ends a value, and the rest of the URL is read as a key.
    if (entry.line() == store.line() && entry.is(Value::Kind::null) && !store.is(Value::Kind::null)) {
      store.fail("a key with no value follows the store; put a URL that has a comma in quotes");
    }
  }
  if (detail::same_word(store.text(), "memory")) return "memory";
  if (store.text().find("://") == std::string::npos) {
    store.fail("unknown store; write \"memory\", or a URL such as redis://HOST:6379");
  }
  return store.text();
}

void read_memory(const Field& field, Rules& rules) {
  MemoryOptions& memory = rules.redis.memory;
  field.allow_keys(std::array{"max_keys"sv, "max_bytes"sv});
  if (const auto keys = field.find("max_keys")) {
    memory.max_keys = keys->parse(detail::parse_count);
    if (memory.max_keys == 0) keys->fail("max_keys must be 1 or more");
  }
  if (const auto bytes = field.find("max_bytes")) {
    memory.max_bytes = bytes->parse(detail::parse_memory_cap);
    rules.sets_max_bytes = true;
  }
}

void read_redis(const Field& field, const std::filesystem::path& folder, RedisOptions& redis) {
  field.allow_keys(std::array{"prefix"sv, "timeout"sv, "hash_tags"sv, "remember_refusals"sv, "ca_file"sv,
                              "cert_file"sv, "key_file"sv});
  if (const auto prefix = field.find("prefix")) redis.prefix = prefix->text();
  if (const auto timeout = field.find("timeout")) {
    redis.timeout = timeout->parse(detail::parse_duration);
    if (redis.timeout < std::chrono::milliseconds{1} || redis.timeout > RedisOptions::max_timeout) {
      timeout->fail("timeout must be from 1ms to 1min");
    }
  }
  if (const auto tags = field.find("hash_tags")) {
    const std::int64_t count = tags->parse(detail::parse_count);
    if (count < 1 || count > RedisOptions::max_hash_tags) {
      tags->fail("hash_tags must be from 1 to " + std::to_string(RedisOptions::max_hash_tags));
    }
    redis.hash_tags = static_cast<std::uint32_t>(count);
  }
  if (const auto remember = field.find("remember_refusals")) redis.remember_refusals = remember->truth();

  const auto read_path = [&](std::string_view key, std::filesystem::path& path) {
    const auto file = field.find(key);
    if (!file) return;
    if (file->text().empty()) file->fail(file->key() + " is empty");
    path = folder / file->text();
  };
  read_path("ca_file", redis.ca_file);
  read_path("cert_file", redis.cert_file);
  read_path("key_file", redis.key_file);
}

}  // namespace

void read_store(const Field& file, std::string_view origin, Rules& rules) {
  if (const auto store = file.find("store")) {
    rules.store = read_url(*store, file);
    rules.store_origin = place(origin, store->line());
  }
  if (const auto memory = file.find("memory")) read_memory(*memory, rules);
  if (const auto redis = file.find("redis")) {
    read_redis(*redis, std::filesystem::path(origin).parent_path(), rules.redis);
    rules.redis_origin = place(origin, redis->line());
  }
}

}  // namespace weir::rules
