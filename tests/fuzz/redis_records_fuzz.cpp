#include "fuzz/fuzz.hpp"
#include "redis/records.hpp"
#include "weir/error.hpp"

using namespace weir;

namespace {

template <class Record>
void read_and_rewrite(std::string_view input) {
  std::string written;
  try {
    written = Record::from(input).text();
  } catch (const Error&) {
    return;
  }
  fuzz::require(Record::from(written).text() == written, "a record does not read back");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = fuzz::text(data, size);
  read_and_rewrite<redis::Holdings>(input);
  read_and_rewrite<redis::FirstAnswer>(input);
  read_and_rewrite<redis::Notice>(input);
  return 0;
}
