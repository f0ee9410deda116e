#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace weir::detail {

/// Finds the first of many rules that matches, without trying them all. Each rule is filed under a literal piece of
/// one of its globs, such as its start or end: the one that fewest others share.
class GlobIndex {
 public:
  /// A glob that some field must match. Letter case does not count.
  struct Clue {
    int field;
    std::string_view glob;
  };
  /// A rule can match only if all the clues of one of its entries do.
  struct Entry {
    std::size_t rule;
    std::vector<Clue> clues;
  };

  GlobIndex() = default;
  /// The entries are in the order of their rules.
  explicit GlobIndex(std::span<const Entry> entries);

  /// The lowest rule for which `matches` holds. `text_of` gives a field's text, which is empty if there is none.
  template <class TextOf, class Matches>
  [[nodiscard]] std::optional<std::size_t> first(const TextOf& text_of, const Matches& matches) const {
    std::optional<std::size_t> found;
    const auto try_each = [&](const Rules& rules) {
      for (const std::size_t rule : rules) {
        if (found && rule >= *found) return;
        if (matches(rule)) found = rule;
      }
    };
    for (const Probe& probe : probes_) {
      const std::string_view text = text_of(probe.field);
      if (probe.where == Where::anywhere) {
        for (std::size_t from = 0; const Rules* rules = next_within(probe, text, from);) try_each(*rules);
      } else if (const auto filed = filed_.find(probe.digest(text)); filed != filed_.end()) {
        try_each(filed->second);
      }
    }
    try_each(unfiled_);
    return found;
  }

 private:
  using Rules = std::vector<std::size_t>;

  enum class Where : std::uint8_t { start, end, anywhere };
  /// A piece of a field.
  struct Probe {
    [[nodiscard]] std::uint64_t digest(std::string_view text) const;
    auto operator<=>(const Probe&) const = default;

    int field;
    Where where;
    std::size_t length;
  };
  struct Anchor {
    Probe probe;
    std::uint64_t digest;
  };

  static std::vector<Anchor> anchors_of(const Entry& entry);
  /// The rules under the next piece of `text` that has any, or null. Moves `from` past that piece's start.
  const Rules* next_within(const Probe& probe, std::string_view text, std::size_t& from) const;

  std::vector<Probe> probes_;
  std::unordered_map<std::uint64_t, Rules> filed_;
  Rules unfiled_;
};

}  // namespace weir::detail
