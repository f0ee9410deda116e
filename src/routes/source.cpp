#include "routes/source.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "routes/text.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::routes {
namespace {

using detail::quote;
using Kind = Source::Kind;

// In the order of Kind.
constexpr auto forms = std::to_array<std::string_view>(
    {"ip", "method", "host", "path", "path.NAME", "header.NAME", "query.NAME", "cookie.NAME"});
constexpr auto nouns = std::to_array<std::string_view>(
    {"address", "method", "host", "path", "path segment", "header", "query parameter", "cookie"});

class OnlyValue {
 public:
  OnlyValue(Kind kind, std::string_view name) : kind_(kind), name_(name) {}

  void add(std::string value) {
    if (value_ && *value_ != value) {
      throw BadRequest(Source{kind_, std::string(name_)}.description() + " is given twice, with different values");
    }
    value_ = std::move(value);
  }
  std::string take() { return std::move(value_).value_or(""); }

 private:
  Kind kind_;
  std::string_view name_;
  std::optional<std::string> value_;
};

char in_header_key(char letter) {
  if (letter >= 'A' && letter <= 'Z') return static_cast<char>(letter - 'A' + 'a');
  return letter == '_' ? '-' : letter;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

Source Source::parse(std::string_view text) {
  std::string_view name = text;
  const std::string word = lower_case(take_until(name, '.'));
  const std::string form = name.empty() ? word : word + ".NAME";
  const auto* found = std::ranges::find(forms, form);
  if (found == forms.end()) {
    throw InvalidRule(quote(text) + " is not a part of a request" + detail::did_you_mean(form, forms));
  }
  const auto kind = static_cast<Kind>(found - forms.begin());
  if (kind != Kind::query && name.find_first_of(" ,;:=") != std::string_view::npos) {
    throw InvalidRule(quote(name) + " cannot name a " + std::string(nouns[found - forms.begin()]));
  }
  if (kind == Kind::header && same_header(name, "x-weir-token")) {
    throw InvalidRule("X-Weir-Token is the proxy's header, not the client's");
  }
  if (kind == Kind::header && same_header(name, "host")) return {Kind::host};  // a proxy sends its own
  return {kind, std::string(name)};
}

std::string Source::description() const {
  std::string text = std::string("the ").append(nouns[static_cast<std::size_t>(kind)]);
  return name.empty() ? text : text.append(" ").append(quote(name));
}

bool same_header(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, in_header_key, in_header_key);
}

std::string header_value(Headers headers, std::string_view name) {
  OnlyValue value(Kind::header, name);
  for (const Header& header : headers) {
    if (same_header(header.name, name)) value.add(std::string(header.value));
  }
  return value.take();
}

std::string query_value(std::string_view query, std::string_view name) {
  OnlyValue value(Kind::query, name);
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    if (percent_decoded(take_until(pair, '='), ' ') == name) value.add(percent_decoded(pair, ' '));
  }
  return value.take();
}

std::string cookie_value(Headers headers, std::string_view name) {
  OnlyValue value(Kind::cookie, name);
  for (const Header& header : headers) {
    if (!detail::same_word(header.name, "Cookie")) continue;
    for (std::string_view rest = header.value; !rest.empty();) {
      std::string_view pair = take_until(rest, ';');
      // Many frameworks undo quotes and escapes, which would let one session be spelled in many ways.
      if (trimmed(take_until(pair, '=')) == name) value.add(percent_decoded(unquoted(trimmed(pair))));
    }
  }
  return value.take();
}

}  // namespace weir::routes
