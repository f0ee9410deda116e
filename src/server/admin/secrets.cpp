#include "server/admin/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "rules/document.hpp"
#include "text/words.hpp"

namespace weir::server::admin {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view after_scheme = "://";
constexpr std::string_view token_key = "token";

struct Span {
  std::size_t begin;
  std::size_t end;
};

bool is_word_letter(char letter) { return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0; }

std::string_view until_quote(std::string_view rest, char quote) {
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest.substr(i).starts_with(quote == '"' ? "\\" : "''")) {
      ++i;
    } else if (rest[i] == quote) {
      return rest.substr(0, i);
    }
  }
  return rest;
}

/// Without the punctuation of whatever is around it.
std::string_view until_space(std::string_view rest) {
  std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  auto unopened = std::ranges::count(word, '}') + std::ranges::count(word, ']') - std::ranges::count(word, '{') -
                  std::ranges::count(word, '[');
  while (!word.empty()) {
    const char last = word.back();
    if (last != ',' && last != '"' && last != '\'' && ((last != '}' && last != ']') || unopened-- <= 0)) break;
    word.remove_suffix(1);
  }
  return word;
}

std::string_view value_after(std::string_view before, std::string_view rest) {
  return before.ends_with('"') || before.ends_with('\'') ? until_quote(rest, before.back()) : until_space(rest);
}

/// What follows the "://" at `mark`.
std::string_view address_at(std::string_view line, std::size_t mark) {
  std::string_view before = line.substr(0, mark);
  while (!before.empty() && (is_word_letter(before.back()) || before.back() == '+')) before.remove_suffix(1);
  return value_after(before, line.substr(mark + after_scheme.size()));
}

/// The value, if the key `token` is at `start`.
std::string_view token_at(std::string_view line, std::size_t start) {
  if (!line.substr(start).starts_with(token_key) || (start > 0 && is_word_letter(line[start - 1]))) return {};
  const std::size_t colon = line.find_first_not_of("\"' ", start + token_key.size());
  if (colon == nowhere || line[colon] != ':') return {};
  std::size_t value = line.find_first_not_of(" \t", colon + 1);
  if (value == nowhere || std::string_view("*&|>!#{[").find(line[value]) != nowhere) return {};
  if (line[value] == '"' || line[value] == '\'') ++value;
  return value_after(line.substr(0, value), line.substr(value));
}

/// `offset` is the line's. Outside `policies` and `routes`, any web address might be the webhook's.
void find_in_line(std::string_view line, std::size_t offset, bool may_be_alerts, std::vector<Span>& spans) {
  const std::size_t indent = line.find_first_not_of(" \t");
  const bool comment = indent != nowhere && line[indent] == '#';
  const bool about_hooks = line.find("hook") != nowhere || (may_be_alerts && !comment);
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool is_url = line.substr(at).starts_with(after_scheme);
    const std::string_view value = is_url ? address_at(line, at) : about_hooks || comment ? token_at(line, at) : "";
    if (value.empty()) continue;
    const bool web = line.substr(0, at).ends_with("http") || line.substr(0, at).ends_with("https");
    const bool secret = is_url ? value.starts_with("<hidden-") || is_secret(value, about_hooks && web)
                               : !is_lone_variable(value) && value != "<hidden>";
    const std::size_t begin = value.data() - line.data();
    if (secret) spans.push_back({offset + begin, offset + begin + value.size()});
    at = begin + value.size() - 1;
  }
}

std::vector<Span> find_secrets(std::string_view text) {
  std::vector<Span> spans;
  bool may_be_alerts = true;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = detail::take_until(rest, '\n');
    if (!line.empty() && is_word_letter(line.front())) {
      may_be_alerts = !line.starts_with("policies") && !line.starts_with("routes");
    }
    find_in_line(line, line.data() - text.data(), may_be_alerts, spans);
  }
  return spans;
}

}  // namespace

bool is_lone_variable(std::string_view text) {
  return text.starts_with("${") && text.ends_with('}') &&
         std::ranges::all_of(text.substr(2, text.size() - 3), is_word_letter);
}

bool is_secret(std::string_view address, bool webhook) {
  if (const std::size_t at = address.rfind('@'); at != nowhere) {
    std::string_view password = address.substr(0, at);
    detail::take_until(password, ':');
    if (!is_lone_variable(password)) return true;
  }
  if (address.find('=', address.find('?')) != nowhere) return true;
  return webhook && address.find_first_of("/?") < address.size() - 1;
}

Secrets::Secrets(std::string_view text) {
  std::size_t copied = 0;
  for (const auto [begin, end] : find_secrets(text)) {
    secrets_.emplace_back(text.substr(begin, end - begin));
    shown_.append(text.substr(copied, begin - copied)).append(hidden_mark);
    shown_ += '-' + std::to_string(secrets_.size()) + '>';
    copied = end;
  }
  shown_ += text.substr(copied);
}

std::string Secrets::restore(std::string_view edited) const {
  std::vector<Span> restored;
  const auto fail = [](std::string_view before, const std::string& cause) {
    throw rules::Fault(static_cast<int>(std::ranges::count(before, '\n')) + 1, cause);
  };
  std::string text = replace_marks(edited, [&](std::string_view mark, std::string& result) {
    if (mark.size() == hidden_mark.size() + 1) {
      result += mark;
      return;
    }
    std::size_t number = 0;
    std::from_chars(mark.data() + hidden_mark.size() + 1, mark.data() + mark.size(), number);
    if (number == 0 || number > secrets_.size()) fail(result, "the file has no such hidden value; type it in full");
    if (result.size() > rules::max_file_bytes) fail(result, "the rules are too long with their secrets put back");
    restored.push_back({result.size(), result.size() + secrets_[number - 1].size()});
    result += secrets_[number - 1];
  });
  const std::vector<Span> hidden = find_secrets(text);
  for (const Span& span : restored) {
    const auto around = std::ranges::lower_bound(hidden, span.end, {}, &Span::end);
    if (around == hidden.end() || around->begin > span.begin) {
      fail(text.substr(0, span.begin),
           "this hidden value would be shown here; put it back where it was, or delete it");
    }
  }
  return text;
}

}  // namespace weir::server::admin
