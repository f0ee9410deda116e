#include "metrics/exposition.hpp"

#include <array>
#include <charconv>
#include <chrono>

namespace weir::detail {
namespace {

std::string decimal_text(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, 15).ptr};
}

std::string seconds_text(Duration length) { return decimal_text(std::chrono::duration<double>(length).count()); }

void append_label(std::string& out, char opening, Exposition::Label label) {
  out.append(1, opening).append(label.first).append("=\"");
  for (const char letter : label.second) {
    if (letter == '\\' || letter == '"' || letter == '\n') out += '\\';
    out += letter == '\n' ? 'n' : letter;
  }
  out += '"';
}

}  // namespace

Exposition& Exposition::family(std::string_view name, std::string_view help) {
  begin(name, name.ends_with("_total") ? "counter" : "gauge", help);
  return *this;
}

void Exposition::histogram_family(std::string_view name, std::string_view help) { begin(name, "histogram", help); }

void Exposition::begin(std::string_view name, std::string_view type, std::string_view help) {
  name_ = name;
  unwritten_head_ =
      "# HELP " + name_ + ' ' + std::string(help) + "\n# TYPE " + name_ + ' ' + std::string(type) + '\n';
}

void Exposition::add(double value, Labels labels) { add_line({}, labels, {}, decimal_text(value)); }
void Exposition::add(Duration length, Labels labels) { add_line({}, labels, {}, seconds_text(length)); }

void Exposition::add(const Histogram& histogram, Labels labels) {
  std::uint64_t so_far = 0;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    so_far += histogram.counts[i];
    const std::string bound = i < Histogram::bounds.size() ? seconds_text(Duration{Histogram::bounds[i]}) : "+Inf";
    add_line("_bucket", labels, bound, std::to_string(so_far));
  }
  add_line("_sum", labels, {}, seconds_text(histogram.sum));
  add_line("_count", labels, {}, std::to_string(so_far));
}

void Exposition::add_line(std::string_view suffix, Labels labels, std::string_view bound, std::string_view value) {
  text_.append(std::exchange(unwritten_head_, {})).append(name_).append(suffix);
  char opening = '{';
  for (const Label& label : labels) append_label(text_, std::exchange(opening, ','), label);
  if (!bound.empty()) append_label(text_, std::exchange(opening, ','), {"le", bound});
  text_.append(opening == ',' ? "} " : " ").append(value).append("\n");
}

}  // namespace weir::detail
