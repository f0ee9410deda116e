#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weir/decision.hpp"
#include "weir/policy.hpp"
#include "weir/request.hpp"

namespace weir::server::admin {

/// The keys with most requests, and with most refusals, in about the last minute. A key is a request's values for
/// the `per` attributes of one of its policy's limits. Thread-safe.
///
/// Each policy has a table. A full one keeps the top quarter by each measure, so a flood of new keys evicts only
/// light ones, and a key's counts start again if it comes back.
class HotKeys {
 public:
  static constexpr std::size_t longest_key = 256;  ///< in bytes of values; the rest is cut off

  struct Counts {
    std::uint64_t requests = 0;
    std::uint64_t refused = 0;
    std::uint64_t shadowed = 0;  ///< allowed, but a shadow limit would have refused them
  };
  struct Key {
    std::string policy;
    std::vector<std::pair<std::string, std::string>> attrs;
    bool cut = false;
    Counts counts;
  };
  enum class Measure : std::uint8_t { requests, refusals };

  void set_policies(const std::vector<Policy>& policies);
  /// As EngineOptions::watch.
  void note(const Request& request, const Decision& decision, std::uint64_t weight);
  /// Forgets what is old by `second`.
  void advance(std::int64_t second);

  /// Of one policy, or of all if its name is empty.
  [[nodiscard]] std::vector<Key> top(std::string_view policy, Measure measure, std::size_t count) const;

 private:
  static constexpr std::int64_t spell_seconds = 10;
  static constexpr std::size_t spells = 6;

  using Per = std::vector<std::string>;
  struct Entry {
    std::size_t per = 0;
    std::vector<std::string> values;
    bool cut = false;
    Counts total;
    std::array<Counts, spells> by_spell{};
  };
  struct Table {
    std::vector<Per> pers;
    std::unordered_map<std::size_t, Entry> entries;  ///< by a hash of `per` and the whole values
  };

  Entry* entry_for(Table& table, std::size_t per, const Attributes& attrs) const;
  void thin_out(Table& table) const;

  mutable std::mutex mutex_;
  std::map<std::string, Table, std::less<>> tables_;
  std::size_t table_size_ = 0;
  std::int64_t spell_ = 0;
};

}  // namespace weir::server::admin
