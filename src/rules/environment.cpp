#include "rules/environment.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "rules/document.hpp"
#include "text/words.hpp"

namespace weir::rules {
namespace {

bool fits_name(char letter) { return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0; }

Fault malformed(int line) {
  return {line, "write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${"};
}

std::string_view look_up(std::string_view reference, int line, bool in_url) {
  const std::size_t split = reference.find(":-");
  const std::string name(reference.substr(0, split));
  if (name.empty() || !std::ranges::all_of(name, fits_name)) throw malformed(line);

  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): weir never sets one
  if (value != nullptr && *value != '\0') return value;
  if (split != std::string_view::npos) return reference.substr(split + 2);
  // A password can hold ${...} by chance. A name in capitals is taken to be meant.
  if (in_url && std::ranges::any_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
    throw Fault(line, "an environment variable in this URL is not set or is empty; write a literal ${ as $${");
  }
  throw Fault(line,
              "the environment variable " + detail::quote(name) + (value == nullptr ? " is not set" : " is empty"));
}

}  // namespace

std::string expand_environment(std::string_view text, int line) {
  const bool is_url = text.find("://") != std::string_view::npos;
  std::string expanded;
  for (std::size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    if (expanded.size() > max_expanded_bytes)
      throw Fault(line, "this value is too long with its variables expanded");
    expanded += text.substr(0, start);
    if (start > 0 && text[start - 1] == '$') {
      expanded += '{';
      text.remove_prefix(start + 2);
      continue;
    }
    const std::size_t end = text.find('}', start);
    if (end == std::string_view::npos) throw malformed(line);
    expanded += look_up(text.substr(start + 2, end - start - 2), line, is_url);
    text.remove_prefix(end + 1);
  }
  return expanded += text;
}

}  // namespace weir::rules
