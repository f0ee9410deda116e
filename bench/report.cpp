#include "report.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace weir::bench {
namespace {

constexpr int name_width = 44;
constexpr int number_width = 12;

}  // namespace

bool Report::wants(std::string_view name) const {
  return std::ranges::all_of(words_, [&](const std::string& word) { return name.find(word) != name.npos; });
}

void Report::section(std::string_view title, std::string_view ours, std::string_view other) {
  std::ostringstream text;
  text << '\n' << std::left << std::setw(name_width) << title << std::right;
  for (const std::string_view column : {ours, other, {"result"}}) text << std::setw(number_width) << column;
  text << "     goal\n";
  heading_ = text.str();
}

void Report::add(const Row& row) {
  ++rows_;
  std::cout << std::exchange(heading_, "") << std::left << std::setw(name_width) << row.name << std::right;
  std::cout << std::fixed << std::setprecision(2);
  for (const double number : {row.ours, row.other, row.result}) std::cout << std::setw(number_width) << number;
  std::cout << ' ' << std::left << std::setw(4) << row.unit;
  if (row.goal.kind != Goal::Kind::none) {
    const bool is_floor = row.goal.kind == Goal::Kind::at_least;
    const bool met = is_floor ? row.result >= row.goal.value : row.result <= row.goal.value;
    ++goals_;
    met_ += met ? 1 : 0;
    std::cout << (is_floor ? ">= " : "<= ") << std::setprecision(1) << std::setw(6) << row.goal.value
              << (met ? "met" : "MISSED");
  }
  std::cout << (row.note.empty() ? "" : "  ") << row.note << '\n' << std::flush;
}

void Report::summarise() const {
  if (rows_ == 0) throw std::invalid_argument("no row's name holds all of those words");
  std::cout << '\n' << met_ << " of " << goals_ << " goals met\n";
}

}  // namespace weir::bench
