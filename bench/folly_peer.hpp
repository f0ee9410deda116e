#pragma once

#include <cstddef>
#include <memory>

#include "keys.hpp"
#include "race.hpp"
#include "workload.hpp"

namespace weir::bench {

/// One folly::TokenBucket.
Loop folly_bucket(const Workload& work);

/// Eight-byte folly buckets in F14 maps, in 256 locked shards. It never evicts.
class FollyTable;

std::shared_ptr<FollyTable> filled_folly_table(const Workload& work, std::size_t keys);
Loop folly_keyed(const Workload& work, const KeyStream& stream);

}  // namespace weir::bench
