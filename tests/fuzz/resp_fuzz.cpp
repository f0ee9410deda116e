#include <string>
#include <vector>

#include "fuzz/fuzz.hpp"
#include "fuzz/setting.hpp"
#include "server/resp/parser.hpp"
#include "server/resp/resp_session.hpp"

using namespace weir;

namespace {

/// The commands in `input`, up to the first error.
std::vector<std::vector<std::string>> parse(std::string_view input, std::size_t piece) {
  std::vector<std::vector<std::string>> commands;
  server::resp::Parser parser;
  try {
    while (!input.empty()) {
      input.remove_prefix(parser.put(input.substr(0, piece), {8, 100, ""}));
      if (!parser.done()) continue;
      commands.emplace_back(parser.words().begin(), parser.words().end());
      parser.reset();
    }
  } catch (const server::resp::ProtocolError& error) {
    commands.push_back({error.what()});
  }
  return commands;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = fuzz::text(data, size);
  const std::size_t small = 1 + size % 7;
  fuzz::require(parse(input, size) == parse(input, small), "the commands depend on how the input is split");

  fuzz::Setting setting;
  const std::string answers =
      setting.converse(server::resp::sessions(setting.engine, nullptr), input, size % 2 == 0 ? size : small);
  fuzz::require(answers.empty() || answers.ends_with("\r\n"), "a reply is cut short");
  return 0;
}
