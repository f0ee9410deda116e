#include "survey/table.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

namespace weir::bench {
namespace {

/// To three digits at most, since no figure is steadier than that.
std::string text_of(double figure) {
  if (figure < 9.95) return std::to_string(std::round(figure * 10) / 10).substr(0, 3);
  const double unit = std::pow(10, std::max(std::floor(std::log10(figure)) - 2, 0.0));
  std::string text = std::to_string(std::llround(std::round(figure / unit) * unit));
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

}  // namespace

std::string Table::name_of_cell(const std::string& row, const std::string& column) const {
  return name_ + "/" + row + "/" + column;
}

bool Table::wants(const std::string& row) const {
  return std::ranges::any_of(columns_,
                             [&](const auto& column) { return choice_.wants(name_of_cell(row, column)); });
}

void Table::time(const std::string& row, const std::function<Entrant(std::size_t column)>& enter) {
  add(row, [&] {
    std::vector<Entrant> entrants;
    std::vector<std::size_t> places;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const std::string name = name_of_cell(row, columns_[column]);
      Entrant entrant = choice_.wants(name) ? enter(column) : Entrant{};
      if (!entrant.loop) continue;
      entrant.name = name;
      entrants.push_back(std::move(entrant));
      places.push_back(column);
    }
    Figures figures(columns_.size());
    auto place = places.begin();
    for (const double time : sprint(entrants)) figures[*place++] = time;
    return figures;
  });
}

void Table::add(const std::string& row, const std::function<Figures()>& measure) {
  if (!wants(row)) return;
  const Figures figures = measure();
  if (!std::exchange(begun_, true)) {
    std::cout << "\n| " << name_;
    for (const std::string& column : columns_) std::cout << " | " << column;
    std::cout << " |\n|---|";
    for (std::size_t column = 0; column < columns_.size(); ++column) std::cout << "---|";
    std::cout << '\n';
  }
  std::cout << "| " << row << " |";
  for (const std::optional<double>& figure : figures) std::cout << ' ' << (figure ? text_of(*figure) : "") << " |";
  std::cout << '\n' << std::flush;
}

}  // namespace weir::bench
