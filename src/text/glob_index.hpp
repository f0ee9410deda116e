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

/// Finds the first of many rules that matches, without trying them all. Each rule is filed under the literal start
/// or end of one of its globs: the one that fewest others share.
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
      const auto filed = filed_.find(probe.digest(text_of(probe.field)));
      if (filed != filed_.end()) try_each(filed->second);
    }
    try_each(unfiled_);
    return found;
  }

 private:
  using Rules = std::vector<std::size_t>;

  /// A piece of a field.
  struct Probe {
    [[nodiscard]] std::uint64_t digest(std::string_view text) const;
    auto operator<=>(const Probe&) const = default;

    int field;
    bool at_end;
    std::size_t length;
  };
  struct Anchor {
    Probe probe;
    std::uint64_t digest;
  };

  static std::vector<Anchor> anchors_of(const Entry& entry);

  std::vector<Probe> probes_;
  std::unordered_map<std::uint64_t, Rules> filed_;
  Rules unfiled_;
};

}  // namespace weir::detail
