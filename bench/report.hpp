#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::bench {

struct Goal {
  enum class Kind { none, at_least, at_most };
  Kind kind = Kind::none;
  double value = 0;
};

constexpr Goal at_least(double value) { return {Goal::Kind::at_least, value}; }
constexpr Goal at_most(double value) { return {Goal::Kind::at_most, value}; }

struct Row {
  std::string name;
  double ours = 0;
  double other = 0;
  double result = 0;  ///< what the goal is about
  std::string_view unit = "x";
  Goal goal{};
  std::string note{};
};

/// The table on standard output, and the choice of its rows.
class Report {
 public:
  /// A row is wanted if its name holds every one of `words`.
  explicit Report(std::vector<std::string> words) : words_(std::move(words)) {}

  [[nodiscard]] bool wants(std::string_view name) const;
  /// Names the two measured columns of the rows that follow.
  void section(std::string_view title, std::string_view ours, std::string_view other);
  void add(const Row& row);
  /// Throws if no row was wanted.
  void summarise() const;

 private:
  std::vector<std::string> words_;
  std::string heading_;  ///< printed with its first row
  int rows_ = 0;
  int goals_ = 0;
  int met_ = 0;
};

}  // namespace weir::bench
