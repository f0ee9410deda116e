// exact.lua by itself, against 128-bit integers.

#include <fstream>
#include <random>
#include <sstream>

#include "redis/script/rig.hpp"

namespace weir::testing {
namespace {

using detail::Wide;

// Numbers travel as 18 bytes, which are six of the module's digits.
constexpr std::string_view driver = R"(
local function read(text)
  local digits = { struct.unpack('<I3I3I3I3I3I3', text) }
  digits[7] = nil
  while digits[#digits] == 0 do digits[#digits] = nil end
  return exact.rounded(digits) < 2 ^ 53 and exact.rounded(digits) or digits
end
local function text(number)
  if type(number) == 'number' then return number < 2 ^ 53 and struct.pack('<I8', number) .. ('\0'):rep(10) end
  for at = 1, 6 do number[at] = number[at] or 0 end
  return exact.rounded(number) >= 2 ^ 53 and struct.pack('<I3I3I3I3I3I3', unpack(number))
end
local a, b = read(ARGV[1]), read(ARGV[2])
local quotient, remainder = exact.divide(a, b)
local results = { exact.plus(a, b), exact.less_or_zero(a, b), exact.least(a, b), exact.divide_up(a, b), quotient,
                  remainder, exact.times(quotient, b) }
for at = 1, #results do results[at] = text(results[at]) end
return results
)";

std::string text_of(Wide number) {
  std::string text(18, '\0');
  for (std::size_t at = 0; at < 16; ++at) text[at] = static_cast<char>(number >> (8 * at));
  return text;
}

TEST_F(ScriptTest, BigNumbersAreExact) {
  std::stringstream source;
  source << "local exact = (function()\n" << std::ifstream(WEIR_SOURCE_DIR "/redis/script/exact.lua").rdbuf();
  const std::string digest = node.redis.text({"SCRIPT", "LOAD", source.str() + "end)()" + std::string(driver)});

  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c): repeatable
  const auto any = [&]() -> Wide {
    const std::uint64_t bits = random() % 4 == 0 ? 53 : 1 + random() % 126;
    if (random() % 3 == 0) return (Wide{1} << bits) - 1 + random() % 3;
    return (Wide{random()} << 64U | random()) >> (128 - bits) | 1U;
  };
  for (int round = 0; round < 4000; ++round) {
    const Wide b = any();
    const Wide loose = any();
    const Wide a = round % 2 == 0 ? loose : detail::less_or_zero(loose / b * b, random() % 2);
    const std::vector<std::string> expected{text_of(a + b),          text_of(detail::less_or_zero(a, b)),
                                            text_of(std::min(a, b)), text_of((a + b - 1) / b),
                                            text_of(a / b),          text_of(a % b),
                                            text_of(a / b * b)};
    ASSERT_EQ(node.redis.list({"EVALSHA", digest, "0", text_of(a), text_of(b)}), expected) << "round " << round;
  }
}

}  // namespace
}  // namespace weir::testing
