#include "fuzz/envoy_setting.hpp"
#include "fuzz/fuzz.hpp"
#include "server/grpc/grpc_session.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const std::size_t piece : {size, 1 + size % 7}) {
    fuzz::Setting setting;
    const envoy::Service service(setting.engine, fuzz::domains());
    // With no time allowed, every deadline has passed whenever the session looks.
    const server::Timeouts timeouts = size % 2 == 0 ? server::Timeouts{} : server::Timeouts{{}, {}};
    setting.converse(server::grpc::sessions(service, nullptr, timeouts), fuzz::text(data, size), piece);
  }
  return 0;
}
