#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/glob_index.hpp"
#include "weir/detail/kernel.hpp"

namespace weir::detail {

/// Finds which of many values, globs and networks fit a text, without trying each.
class PatternIndex {
 public:
  struct Pattern {
    std::string_view text;
    std::uint32_t owner = 0;
  };
  using Accept = std::function<bool(std::uint32_t owner)>;

  /// Throws InvalidRule.
  explicit PatternIndex(std::span<const Pattern> patterns);

  /// Offers the owner of each pattern that fits, in no order. It may stop once `accept` has returned true.
  [[nodiscard]] bool any_fits(std::string_view text, const Accept& accept) const;

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  struct Glob {
    std::string text;
    std::uint32_t owner;
  };
  /// Two networks are apart, or one holds the other.
  struct Network {
    Wide first;
    Wide last;
    std::uint32_t owner;
    std::uint32_t within = none;  ///< the smallest that holds it
  };

  void nest_networks();
  [[nodiscard]] bool any_glob_fits(std::string_view text, const Accept& accept) const;
  [[nodiscard]] bool any_network_fits(std::string_view text, const Accept& accept) const;

  std::unordered_multimap<std::string, std::uint32_t, TextHash, std::equal_to<>> values_;
  std::vector<Glob> globs_;
  GlobIndex glob_index_;
  std::vector<Network> networks_;  ///< by first address, and then largest first
};

}  // namespace weir::detail
