#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "race.hpp"
#include "report.hpp"

namespace weir::bench {

/// A Markdown table on standard output. A cell's name is the table's, its row's and its column's together.
class Table {
 public:
  using Figures = std::vector<std::optional<double>>;

  /// `name` heads the first column.
  Table(const Report& choice, std::string name, std::vector<std::string> columns)
      : choice_(choice), name_(std::move(name)), columns_(std::move(columns)) {}

  [[nodiscard]] bool wants(const std::string& row) const;
  /// Races the loops that `enter` makes for the wanted columns. One with no loop has no figure.
  void time(const std::string& row, const std::function<Entrant(std::size_t column)>& enter);
  /// Takes a row's figures from `measure`, if any of them is wanted.
  void add(const std::string& row, const std::function<Figures()>& measure);

 private:
  [[nodiscard]] std::string name_of_cell(const std::string& row, const std::string& column) const;

  const Report& choice_;
  std::string name_;
  std::vector<std::string> columns_;
  bool begun_ = false;
};

/// CPU nanoseconds for each of the `items` that one call of `work` deals with.
template <class Work>
double time_each(std::size_t items, Work work) {
  const double start = cpu_nanoseconds();
  work();
  return (cpu_nanoseconds() - start) / static_cast<double>(items);
}

}  // namespace weir::bench
