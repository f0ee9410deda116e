#pragma once

#include <cstddef>

#include "memory/route.hpp"
#include "memory/table.hpp"
#include "weir/detail/inline_list.hpp"

namespace weir::detail {

/// Finds several keys at once, so that their waits for memory overlap.
class LookupGroup {
 public:
  struct Lookup {
    Fingerprint key;
    Page* page;
    Found found;  ///< nothing until finish()
  };

  [[nodiscard]] bool full() const { return lookups_.size() == capacity; }

  void start(const Table& table, Fingerprint key) {
    Page& page = table.page_for(key);
    prefetch_probes(page, key, 0, 2);
    lookups_.emplace_back(key, &page, Found{});
  }

  void finish() {
    // Those that are not near home wait for the next lines, while the others are looked up.
    InlineList<Lookup*, capacity> strays;
    for (Lookup& lookup : lookups_) {
      lookup.found = find_near_home(*lookup.page, lookup.key);
      if (lookup.found.slot != nullptr) [[likely]]
        continue;
      strays.push_back(&lookup);
      prefetch_probes(*lookup.page, lookup.key, 2, 6);
    }
    for (Lookup* stray : strays) stray->found = find_in(*stray->page, stray->key);
  }

  [[nodiscard]] const Lookup* begin() const { return lookups_.begin(); }
  [[nodiscard]] const Lookup* end() const { return lookups_.end(); }

 private:
  static constexpr std::size_t capacity = 32;
  InlineList<Lookup, capacity> lookups_;
};

}  // namespace weir::detail
