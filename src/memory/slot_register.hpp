#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/fingerprint.hpp"

namespace weir::detail {

/// The keys that hold slots, and whose they are. They are kept in runs of a few dozen, each for a range of keys,
/// since a tree with a node for every key waits for memory at each level, and a hash table stalls when it grows.
class SlotRegister {
 public:
  struct Entry {
    Fingerprint key;
    std::uint32_t rule;
  };
  struct Run {
    std::span<const Entry> entries;
    std::optional<Fingerprint> next;
  };

  /// False if the key was there already.
  bool add(Fingerprint key, std::uint32_t rule);
  /// False if it was not there.
  bool remove(Fingerprint key);
  /// The first run that begins at or after `from`. Following `next` meets once each key that stays meanwhile.
  [[nodiscard]] Run run_from(Fingerprint from) const;

 private:
  using Runs = std::map<Fingerprint, std::vector<Entry>>;

  Runs::iterator run_for(Fingerprint key) { return std::prev(runs_.upper_bound(key)); }

  Runs runs_{{Fingerprint{}, {}}};  ///< by the lowest key that each may hold
};

}  // namespace weir::detail
