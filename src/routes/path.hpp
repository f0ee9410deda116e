#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::routes {

/// A path as its decoded segments, with no `.`, `..`, empty segment or `;parameters`.
class Path {
 public:
  /// As a server reads it that decodes first, so that `%2F` and `\` part segments too.
  static Path decoded_first(std::string_view encoded);
  /// As a server reads it that splits first, so that a segment may hold a slash.
  static Path split_first(std::string_view encoded);
  /// The same, but with each `..` left in as a segment.
  static Path unresolved(std::string_view encoded);

  [[nodiscard]] const std::vector<std::string>& segments() const { return segments_; }
  /// Whether it had a `..`.
  [[nodiscard]] bool climbed() const { return climbed_; }
  [[nodiscard]] std::string text() const;

 private:
  void add(std::string segment);

  std::vector<std::string> segments_;
  bool climbed_ = false;
};

}  // namespace weir::routes
