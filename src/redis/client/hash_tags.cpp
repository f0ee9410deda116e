#include "redis/client/hash_tags.hpp"

#include <array>
#include <boost/crc.hpp>
#include <charconv>

namespace weir::redis::transport {

std::vector<HashTag> make_hash_tags(std::uint32_t count) {
  constexpr std::uint32_t slots = 16'384;
  std::vector<HashTag> tags(count);
  std::vector<HashTag*> wanted(slots);
  for (std::uint32_t i = 0; i < count; ++i) {
    tags[i].slot = (2 * i + 1) * slots / (2 * count);
    wanted[tags[i].slot] = &tags[i];
  }
  for (std::uint32_t number = 0, missing = count; missing > 0; ++number) {
    std::array<char, 8> digits{};
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number, 36).ptr;
    boost::crc_xmodem_t crc;
    crc.process_block(digits.data(), end);
    HashTag* tag = wanted[crc.checksum() % slots];
    if (tag == nullptr || !tag->text.empty()) continue;
    tag->text.append("{").append(digits.data(), end).append("}");
    --missing;
  }
  return tags;
}

}  // namespace weir::redis::transport
