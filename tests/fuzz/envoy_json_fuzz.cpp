#include "envoy/call.hpp"
#include "envoy/json.hpp"
#include "envoy/protobuf.hpp"
#include "fuzz/envoy_setting.hpp"
#include "fuzz/fuzz.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::Setting setting;
  const envoy::Service service(setting.engine, fuzz::domains());
  testing::Conversation scheduler([](server::Link& /*link*/) { return nullptr; });
  envoy::Call call(service, scheduler, [] {});
  try {
    envoy::read_json_query(fuzz::text(data, size), [&](const envoy::Query& query) {
      for (int round = 0; round < 3; ++round) {
        call.start(query, Duration::zero());
        fuzz::require(call.answer().statuses.size() == query.descriptors.size(), "a status is missing");
        std::string encoded = envoy::json_answer(call.answer());
        envoy::append_answer(encoded, call.answer());
      }
    });
  } catch (const BadRequest& error) {
    fuzz::require(*error.what() != '\0', "an error with no cause");
  }
  return 0;
}
