#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "weir/stats.hpp"

namespace weir::detail {

/// Writes Prometheus's text format. Samples belong to the family that was begun last.
class Exposition {
 public:
  using Label = std::pair<std::string_view, std::string_view>;
  using Labels = std::initializer_list<Label>;

  /// A counter if its name ends in `_total`, and otherwise a gauge. One with no samples is left out.
  Exposition& family(std::string_view name, std::string_view help);
  void histogram_family(std::string_view name, std::string_view help);

  void add(std::integral auto value, Labels labels = {}) { add_line({}, labels, {}, std::to_string(+value)); }
  void add(double value, Labels labels = {});
  /// In seconds.
  void add(Duration length, Labels labels = {});
  void add(const Histogram& histogram, Labels labels = {});

  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  void begin(std::string_view name, std::string_view type, std::string_view help);
  /// `bound` is a bucket's, or empty.
  void add_line(std::string_view suffix, Labels labels, std::string_view bound, std::string_view value);

  std::string text_;
  std::string name_;
  std::string unwritten_head_;
};

}  // namespace weir::detail
