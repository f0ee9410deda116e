// CSV as RFC 4180 has it, with whichever separator the header uses.

#include <algorithm>
#include <cstring>
#include <optional>

#include "replay/input/column_names.hpp"
#include "replay/input/syntax.hpp"
#include "routes/text.hpp"
#include "text/words.hpp"

namespace weir::replay {
namespace {

constexpr int max_lines_in_row = 1000;

/// One row's cells, without the spaces and quotes around them.
class Cells {
 public:
  enum class Outcome : std::uint8_t { whole, open_quote, text_after_quote };

  explicit Cells(char separator) : separator_(separator) {}

  Outcome split(std::string_view row) {
    cells.clear();
    unquoted_.clear();
    unquoted_.reserve(row.size());  // so that it never moves
    while (true) {
      skip_spaces(row);
      if (row.starts_with('"')) {
        if (!take_quoted(row)) return Outcome::open_quote;
        skip_spaces(row);
        if (!row.empty() && row.front() != separator_) return Outcome::text_after_quote;
      } else {
        std::size_t size = std::min(row.find(separator_), row.size());
        const char* first = row.data();
        row.remove_prefix(size);
        while (size > 0 && first[size - 1] == ' ') --size;
        cells.emplace_back(first, size);
      }
      if (row.empty()) break;
      row.remove_prefix(1);
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return Outcome::whole;
  }

  [[nodiscard]] std::string_view at(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }

  std::vector<std::string_view> cells;  ///< but the empty ones at the end

 private:
  static void skip_spaces(std::string_view& row) {
    while (row.starts_with(' ')) row.remove_prefix(1);
  }

  bool take_quoted(std::string_view& row) {
    const std::size_t start = unquoted_.size();
    while (true) {
      const std::size_t quote = row.find('"', 1);
      if (quote == std::string_view::npos) return false;
      unquoted_ += row.substr(1, quote - 1);
      row.remove_prefix(quote + 1);
      if (!row.starts_with('"')) break;
      unquoted_ += '"';
    }
    cells.push_back(routes::trimmed(std::string_view(unquoted_).substr(start)));
    return true;
  }

  char separator_;
  std::string unquoted_;
};

class Table final : public Syntax {
 public:
  Table(char separator, std::span<const std::string_view> header, const TimeOptions& times)
      : row_(separator),
        header_(header.begin(), header.end()),
        times_(times),
        time_column_(best_by(rank_as_time).value_or(0)),
        date_column_(column_for("date")) {}

  [[nodiscard]] Format format() const override { return Format::table; }
  [[nodiscard]] Presence presence(std::string_view column) const override {
    return column_for(column) ? Presence::yes : Presence::never;
  }
  void add_column(std::string_view column) override { wanted_.push_back(column_for(column).value_or(SIZE_MAX)); }

  bool read(Lines& lines, Time& at, std::vector<std::string_view>& parts) override {
    if (row_.split(lines.text()) != Cells::Outcome::whole) split_over_lines(lines);
    if (row_.cells.empty()) return false;
    if (row_.cells.size() > header_.size()) {
      throw BadRequest("it has " + std::to_string(row_.cells.size()) + " fields and the header " +
                       std::to_string(header_.size()) + "; put a value that holds the separator in quotes");
    }
    at = times_.read(time_text());
    for (std::size_t i = 0; i < wanted_.size(); ++i) parts[i] = row_.at(wanted_[i]);
    return true;
  }

 private:
  template <class Rank>
  [[nodiscard]] std::optional<std::size_t> best_by(Rank rank) const {
    const auto best = std::ranges::min_element(header_, {}, rank);
    if (rank(*best) == no_fit) return std::nullopt;
    if (std::ranges::count(header_, rank(*best), rank) > 1) {
      throw Unusable("the header has two columns named " + detail::quote(*best));
    }
    return best - header_.begin();
  }

  [[nodiscard]] std::optional<std::size_t> column_for(std::string_view wanted) const {
    return best_by([&](std::string_view name) { return rank_as(wanted, name); });
  }

  /// A stray quote costs only its own line.
  void split_over_lines(Lines& lines) {
    Cells::Outcome outcome = row_.split(lines.text());
    for (int count = 1; outcome == Cells::Outcome::open_quote && count < max_lines_in_row; ++count) {
      const std::size_t known = lines.text().size();
      if (!lines.join_next()) break;
      if (lines.text().find('"', known) != std::string_view::npos) outcome = row_.split(lines.text());
    }
    if (outcome == Cells::Outcome::whole) return;
    lines.unjoin();
    throw BadRequest("a quote is not closed at the end of its field");
  }

  /// The date may have a column of its own.
  std::string_view time_text() {
    const std::string_view time = row_.at(time_column_);
    if (!date_column_ || time.find(':') > 2) return time;
    return date_and_time_.assign(row_.at(*date_column_)).append(" ").append(time);
  }

  Cells row_;
  std::vector<std::string> header_;
  TimeReader times_;
  std::size_t time_column_;
  std::optional<std::size_t> date_column_;
  std::vector<std::size_t> wanted_;
  std::string date_and_time_;
};

/// A title such as `Date: 2027-01-31` or `Time,09:30` is not one: no column's name is a number or a date.
bool is_header(std::span<const std::string_view> cells) {
  const auto is_value = [](std::string_view cell) {
    return !cell.empty() && cell.find_first_not_of("0123456789-+/.: TZ") == std::string_view::npos &&
           cell.find_first_of("0123456789") == 0;
  };
  return std::ranges::any_of(cells, [](std::string_view cell) { return rank_as_time(cell) != no_fit; }) &&
         (cells.size() > 2 || !is_value(cells.back()));
}

}  // namespace

std::unique_ptr<Syntax> table_syntax(std::string_view line, const TimeOptions& times) {
  for (const char separator : {',', '\t', ';', '|'}) {
    Cells header(separator);
    if (header.split(line) == Cells::Outcome::whole && is_header(header.cells)) {
      return std::make_unique<Table>(separator, header.cells, times);
    }
  }
  return nullptr;
}

}  // namespace weir::replay
