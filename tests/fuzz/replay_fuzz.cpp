#include <sstream>

#include "fuzz/fuzz.hpp"
#include "fuzz/setting.hpp"
#include "replay/json_lines.hpp"
#include "replay/replay.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream lines{std::string(fuzz::text(data, size))};
  replay::JsonLinesReader recording(lines);
  std::ostringstream said;
  replay::run(fuzz::rules(), recording, {.policy = "a", .decisions = &said}, said);
  return 0;
}
