#include <sstream>

#include "fuzz/fuzz.hpp"
#include "fuzz/setting.hpp"
#include "replay/replay.hpp"
#include "replay/text_bytes.hpp"

using namespace weir;

namespace {

std::string replayed(std::string_view input, std::size_t piece, std::string_view policy) {
  std::ostringstream said;
  try {
    replay::Recording recording(replay::bytes_in(input, piece), {.attributes = {"k"}});
    const replay::Summary summary = replay::run(fuzz::rules(), recording, {.policy = policy, .decisions = &said});
    said << replay::summary_text(summary) << replay::summary_json(summary);
  } catch (const replay::Unusable&) {
    return "unusable";
  } catch (const BadRequest&) {
    return "no policy";
  }
  return said.str();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = fuzz::text(data, size);
  for (const std::string_view policy : {"a", ""}) {
    const std::string whole = replayed(input, SIZE_MAX, policy);
    fuzz::require(whole.find('\x1B') == std::string::npos, "an escape reached the terminal");
    // Which line ending a file with both has is judged by its first piece.
    if (input.find('\r') != std::string_view::npos) continue;
    fuzz::require(whole == replayed(input, 7, policy), "the answers depend on how the bytes arrive");
  }
  return 0;
}
