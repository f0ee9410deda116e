#include <array>

#include "envoy/config.hpp"
#include "fuzz/fuzz.hpp"
#include "weir/error.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const std::array files{envoy::ConfigFile{"file", std::string(fuzz::text(data, size))}};
    const envoy::Config config = envoy::parse_config(files);
    const std::array entries{envoy::Entry{"k", "value"}};
    std::string key;
    for (const auto& [name, domain] : config.domains) {
      const envoy::Rule* rule = domain.match(entries, key);
      fuzz::require(rule == nullptr || rule->unlimited || rule->rate.unit != envoy::Unit::unknown,
                    "a rule with no unit");
    }
  } catch (const InvalidRule& error) {
    fuzz::require(std::string_view(error.what()).starts_with("file:"), "an error with no place");
  }
  return 0;
}
