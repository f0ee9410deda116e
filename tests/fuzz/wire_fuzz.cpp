// The input as a JSON body, as a batch and as a query.

#include <string>

#include "fuzz/fuzz.hpp"
#include "server/http/target.hpp"
#include "weir/error.hpp"
#include "wire/answer.hpp"
#include "wire/call.hpp"
#include "wire/json_reader.hpp"

using namespace weir;

namespace {

void as_event(std::string_view input) {
  wire::JsonReader json;
  wire::Decoder().decode_event(json.read_object(input));
}

void as_batch(std::string_view input) {
  wire::JsonReader json;
  for (const wire::Fields item : json.read_array(input, 8)) wire::Decoder().decode_item(item);
}

void as_query(std::string_view input) {
  const server::http::Target target(input);
  server::http::UrlDecoder url;
  wire::Decoder decoder;
  url.begin(target);
  decoder.begin(static_cast<wire::Op>(input.size() % wire::op_names.size()), url.decode_path(target.path));
  while (const auto parameter = url.next_parameter()) decoder.add_pair(parameter->name, parameter->value);
  decoder.finish();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = fuzz::text(data, size);
  for (const auto decode : {as_event, as_batch, as_query}) {
    try {
      decode(input);
    } catch (const BadRequest& error) {
      fuzz::require(*error.what() != '\0', "an error gives no cause");
    }
  }

  std::string written = R"({"id":)";
  wire::append_string(written, input.substr(0, 256));
  fuzz::require(wire::JsonReader().read_object(written + '}').size() == 1, "a string does not read back");
  return 0;
}
