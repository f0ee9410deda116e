#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "routes/path.hpp"
#include "text/glob_index.hpp"

namespace weir::routes {

/// Such as `/users/{user}/files/**`. Letter case does not matter, since it does not to many servers.
class PathPattern {
 public:
  /// Throws InvalidRule.
  explicit PathPattern(std::string_view pattern);

  [[nodiscard]] bool matches(const Path& path) const;
  /// Those of its `{name}` segments.
  [[nodiscard]] std::vector<std::string_view> names() const;
  /// What stands for `{name}` in a path that matches. Empty if it has no such name.
  [[nodiscard]] std::string_view segment(std::string_view name, const Path& path) const;
  /// What each segment of a path must match. A field is a segment's place, counted from the end if it is negative.
  [[nodiscard]] std::vector<detail::GlobIndex::Clue> clues() const;

 private:
  struct Part {
    std::string glob;  ///< in lower case
    std::string name;
  };

  void add(std::string_view part);
  /// Which of the path's segments a part stands for.
  [[nodiscard]] std::size_t place_of(std::size_t part, const Path& path) const;

  static constexpr std::size_t nowhere = -1;

  std::vector<Part> parts_;
  std::size_t gap_ = nowhere;  ///< how many parts come before `**`
};

}  // namespace weir::routes
