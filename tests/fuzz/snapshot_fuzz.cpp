// The input as a file, and as the content of blocks with good checksums, which a fuzzer would never find.

#include <sstream>

#include "fuzz/fuzz.hpp"
#include "memory/snapshot.hpp"
#include "memory/snapshot_blocks.hpp"
#include "weir/error.hpp"
#include "weir/store.hpp"

using namespace weir;

namespace {

/// False if it is refused.
bool loads(std::istream& file) {
  ManualClock clock;
  try {
    MemoryStore::load(file, {.clock = &clock});
    return true;
  } catch (const DamagedSnapshot&) {
    return false;
  } catch (const NewerSnapshot&) {
    return false;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream as_it_is{std::string(fuzz::text(data, size))};
  if (loads(as_it_is)) return 0;

  std::stringstream wrapped;
  detail::BlockWriter blocks(wrapped, detail::snapshot_version);
  for (const char byte : fuzz::text(data, size)) blocks.put(byte);
  blocks.flush();
  loads(wrapped);
  return 0;
}
