#include "cli/replay_command.hpp"

#include <sysexits.h>

#include <cerrno>
#include <fstream>
#include <iostream>
#include <optional>
#include <string_view>
#include <system_error>

#include "cli/orderly_stop.hpp"
#include "replay/json_lines.hpp"
#include "replay/replay.hpp"
#include "server/storage.hpp"
#include "text/words.hpp"

namespace weir::cli {
namespace {

int report_errno(std::string_view file, std::string_view action, int exit_code) {
  const std::string cause = std::generic_category().message(errno);
  std::cerr << file << ": cannot " << action << ": " << cause << '\n';
  return exit_code;
}

}  // namespace

int replay(const ReplayArguments& arguments) {
  const Rules rules = load_rules(arguments.rules_file);
  const std::optional<std::string> redis_url = server::redis_url(rules, arguments.store);

  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  const bool piped = arguments.recording == "-";
  std::ifstream file;
  if (!piped) file.open(arguments.recording, std::ios::binary);
  std::istream& input = piped ? std::cin : file;
  const std::string origin = piped ? "stdin" : detail::without_secrets(arguments.recording);
  if (!input) return report_errno(origin, "read the events", EX_NOINPUT);

  replay::JsonLinesReader reader(input);
  std::optional<OrderlyStop> orderly;  // only Redis needs tidying
  if (redis_url) orderly.emplace();
  const replay::Options options{.policy = arguments.policy,
                                .origin = origin,
                                .decisions = arguments.decisions ? &std::cout : nullptr,
                                .store = redis_url.value_or("memory"),
                                .stop = orderly ? orderly->token() : std::stop_token()};
  const replay::Summary summary = replay::run(rules, reader, options, std::cerr);
  orderly.reset();
  if (input.bad()) return report_errno(origin, "read the events", EX_NOINPUT);

  if (arguments.json) {
    std::cout << summary.json();
  } else if (!arguments.decisions) {
    std::cout << summary.text();
  }
  if (!std::cout.flush()) return report_errno("stdout", "write the answers", EX_IOERR);
  const bool nothing_ran = summary.skipped > 0 && summary.requests() + summary.other == 0;
  return nothing_ran ? EX_DATAERR : EX_OK;
}

}  // namespace weir::cli
