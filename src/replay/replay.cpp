#include "replay/replay.hpp"

#include <string>

#include "replay/simulation.hpp"
#include "replay/time_order.hpp"
#include "wire/answer.hpp"

namespace weir::replay {
namespace {

void append_error(std::string& answer, std::string_view cause, std::int64_t line) {
  answer += R"({"error":)";
  wire::append_string(answer, cause);
  answer += R"(,"line":)";
  wire::append_number(answer, line);
  answer += '}';
}

}  // namespace

Summary run(const Rules& rules, Reader& recording, const Options& options, std::ostream& problems) {
  Simulation simulation(rules, options.policy);
  TimeOrder events(recording);
  Summary summary;
  std::string answer;
  while (const auto event = events.next()) {
    answer.clear();
    try {
      simulation.run(*event, summary, answer);
    } catch (const Error& error) {
      append_error(answer, error.what(), event->line());
      if (++summary.skipped <= max_reported_lines) {
        problems << options.origin << ':' << event->line() << ": " << error.what() << '\n';
      }
    }
    answer += '\n';
    if (options.decisions != nullptr && !(*options.decisions << answer)) break;
  }

  summary.late = events.late();
  if (summary.skipped > 0) {
    problems << options.origin << ": " << summary.skipped << " skipped, " << summary.late << " of them late";
    if (summary.skipped > max_reported_lines) problems << "; the first " << max_reported_lines << " are shown";
    problems << '\n';
  }
  return summary;
}

}  // namespace weir::replay
