#include "fuzz/fuzz.hpp"
#include "redis/client/url.hpp"
#include "weir/error.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto url = redis::transport::parse_url(fuzz::text(data, size));
    fuzz::require(!url.addresses.empty(), "a URL has no address");
  } catch (const InvalidRule& error) {
    fuzz::require(std::string_view(error.what()).find("hunter2") == std::string_view::npos, "a password is quoted");
  }
  return 0;
}
