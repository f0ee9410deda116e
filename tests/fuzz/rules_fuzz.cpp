// A rules file, with its units and conditions. What it accepts must make an engine that can decide.

#include <tuple>

#include "fuzz/fuzz.hpp"
#include "weir/engine.hpp"
#include "weir/rules.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Rules rules;
  try {
    rules = parse_rules(fuzz::text(data, size));
  } catch (const InvalidRule&) {
    return 0;
  }
  ManualClock clock;
  Engine engine(rules.policies, MemoryStore({.clock = &clock}));
  for (const Policy& policy : rules.policies) {
    try {
      std::ignore = engine.decide({policy.name, {{"user", "bot-1"}, {"ip", "10.1.2.3"}, {"plan", "gold"}}});
    } catch (const BadRequest&) {
      continue;  // it needs another attribute
    }
  }
  return 0;
}
