// What follows /v1/explain, then a line break and the body. Whatever is answered must be readable as text.

#include "fuzz/fuzz.hpp"
#include "fuzz/setting.hpp"
#include "server/explain/question.hpp"
#include "shell/explanation_text.hpp"
#include "text/words.hpp"

using namespace weir;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace explain = server::explain;
  std::string_view input = fuzz::text(data, size);
  const std::string target = std::string(explain::api_path).append(detail::take_until(input, '\n'));
  fuzz::Setting setting;
  try {
    const std::string text = shell::explanation_text(
        explain::answer({target, std::string(input)}, setting.engine, fuzz::rules(), explain::Source::server));
    fuzz::require(text.find("Verdict") != std::string::npos, "there is no verdict");
    fuzz::require(text.find('\x1b') == std::string::npos, "an escape reaches the terminal");
  } catch (const BadRequest&) {
    return 0;
  }
  return 0;
}
