#include "redis/prefetch.hpp"
#include "redis/script/script.hpp"
#include "weir/error.hpp"

namespace weir {
RedisStore::RedisStore(std::string_view /*url*/, const RedisOptions& /*options*/) : Store(nullptr) {
  throw StoreDown("no Redis store");
}
void RedisStore::validate(std::string_view /*url*/, const RedisOptions& /*options*/) {}
RedisStats RedisStore::stats() const { return {}; }
Store open_store(std::string_view /*url*/, const RedisOptions& options) { return MemoryStore(options.memory); }
}  // namespace weir
