#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::server::admin {

/// What stands for a token, or in a URL for all that follows its scheme: `redis://<hidden-1>`.
inline constexpr std::string_view hidden_mark = "<hidden";

/// Whether what follows "://" may hold a secret. A webhook's path is one.
bool is_secret(std::string_view address, bool webhook);
/// Whether `text` is `${NAME}` and nothing else.
bool is_lone_variable(std::string_view text);

/// The text of a rules file, without its webhook's token and the URLs that may hold secrets. It goes by the text,
/// so comments count too.
class Secrets {
 public:
  explicit Secrets(std::string_view text);

  [[nodiscard]] const std::string& shown() const { return shown_; }
  /// Puts the secrets back into an edit of shown(). Throws rules::Fault if one would not be hidden again.
  [[nodiscard]] std::string restore(std::string_view edited) const;

 private:
  std::string shown_;
  std::vector<std::string> secrets_;
};

/// Calls `replace` with each mark, such as "<hidden-1>" or "<hidden>", and the result so far, to which it appends.
template <class Replace>
std::string replace_marks(std::string_view text, Replace replace) {
  std::string result;
  for (std::size_t start = text.find(hidden_mark); start != std::string_view::npos;
       start = text.find(hidden_mark)) {
    const std::size_t end = text.find_first_not_of("-0123456789", start + hidden_mark.size());
    if (end == std::string_view::npos) break;
    const bool is_mark = text[end] == '>';
    result += text.substr(0, is_mark ? start : end);
    if (is_mark) replace(text.substr(start, end + 1 - start), result);
    text.remove_prefix(is_mark ? end + 1 : end);
  }
  return result += text;
}

}  // namespace weir::server::admin
