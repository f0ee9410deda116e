#pragma once

// Every target includes this and defines LLVMFuzzerTestOneInput. An exception that escapes it is a finding.

#include <cstddef>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string_view>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace weir::fuzz {

inline std::string_view text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

/// Those that are linked into the test of the seeds.
inline auto& targets() {
  static std::map<std::string_view, int (*)(const std::uint8_t*, std::size_t)> all;
  return all;
}

#ifdef WEIR_FUZZ_NAME
const bool listed = targets().emplace(WEIR_FUZZ_NAME, LLVMFuzzerTestOneInput).second;
#endif

}  // namespace weir::fuzz
