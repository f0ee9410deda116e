#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weir::redis::transport {

struct HashTag {
  std::string text;  ///< with its braces
  std::uint32_t slot;
};

/// Divides a Cluster's slots into `count` equal parts, and gives for each the first number, in base 36, that hashes
/// to the slot in its middle. Stored keys hold these, so they must never change.
std::vector<HashTag> make_hash_tags(std::uint32_t count);

}  // namespace weir::redis::transport
