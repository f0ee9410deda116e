#include "fuzz/fuzz.hpp"
#include "fuzz/setting.hpp"
#include "server/http/api.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const server::LiveRoutes routes(fuzz::rules());
  for (const std::size_t piece : {size, 1 + size % 7}) {
    fuzz::Setting setting;
    const std::string answers = setting.converse(server::http::api_sessions(setting.engine, routes, nullptr),
                                                 fuzz::text(data, size), piece);
    fuzz::require(answers.find("\r\n\r\n{\"status\":500") == std::string::npos, "an internal error");
  }
  return 0;
}
