#include "engine/hasher.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace weir::detail {

void fill_randomly(std::span<std::byte> bytes) {
  if (getentropy(bytes.data(), bytes.size()) != 0)
    throw std::system_error(errno, std::system_category(), "getentropy");
}

Fingerprint Hasher::of_long(std::string_view text) const { return hash(text); }

}  // namespace weir::detail
