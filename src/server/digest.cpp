#include "server/digest.hpp"

#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/hex.hpp>

namespace weir::server {

std::string short_digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::string digits;
  boost::algorithm::hex_lower(digest.begin(), digest.begin() + 6, std::back_inserter(digits));
  return digits;
}

}  // namespace weir::server
