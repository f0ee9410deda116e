#include "fuzz/fuzz.hpp"
#include "shell/remote.hpp"
#include "weir/error.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto url = shell::server_url(fuzz::text(data, size));
    fuzz::require(!url.address.host.empty() && url.address.port != 0, "a URL has no address");
    fuzz::require((url.address.host + url.prefix).find_first_of(" \r\n") == std::string::npos, "it breaks a line");
  } catch (const BadRequest& error) {
    fuzz::require(std::string_view(error.what()).find("hunter2") == std::string_view::npos, "a password is quoted");
  }
  return 0;
}
