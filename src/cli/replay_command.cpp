#include "cli/replay_command.hpp"

#include <sysexits.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <system_error>

#include "cli/orderly_stop.hpp"
#include "replay/needs.hpp"
#include "replay/printable.hpp"
#include "server/failure.hpp"
#include "server/storage.hpp"

namespace weir::cli {
namespace {

void check_written(std::ostream& output, const std::string& name) {
  if (output.flush()) return;
  const std::string cause = server::last_system_error();
  throw server::Failure(EX_IOERR, name + ": cannot write: " + cause);
}

/// In one step, so that a full disk leaves an earlier report as it was. False for what cannot be replaced, such as
/// /dev/stdout or a file that is mounted.
bool replace_report(const std::string& name, const std::string& page) {
  namespace fs = std::filesystem;
  const fs::file_status before = fs::symlink_status(name);
  if (fs::exists(before) && !fs::is_regular_file(before)) return false;
  const std::string draft = name + ".saving-" + std::to_string(getpid());
  std::ofstream out(draft, std::ios::binary);
  if (!out.is_open()) return false;
  try {
    if (fs::exists(before)) fs::permissions(draft, before.permissions());
    check_written(out << page, name);
    fs::rename(draft, name);
    return true;
  } catch (const fs::filesystem_error&) {
    unlink(draft.c_str());
    return false;
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

void write_report(const std::string& name, const std::string& page) {
  if (replace_report(name, page)) return;
  std::ofstream out(name, std::ios::binary);
  check_written(out << page, name);
}

/// Runs `work` on the file, and turns what stops it into a message and an exit code.
template <class Work>
int with_recording(const RecordingArguments& arguments, bool with_progress, Work work) {
  std::ios::sync_with_stdio(false);
  try {
    RecordingFile file(arguments, with_progress);
    try {
      return work(file, replay::Options{.origin = file.name(),
                                        .complain = [&](const std::string& problem) { file.complain(problem); }});
    } catch (const replay::Unusable& error) {
      throw server::Failure(EX_DATAERR, file.name() + ": " + replay::printable(error.what()));
    } catch (const std::system_error& error) {
      throw server::Failure(EX_IOERR, error.what());
    }
  } catch (const server::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return failure.exit_code();
  }
}

/// Before a long replay rather than after it. An earlier report stays until there is a new one.
void check_report_file(const ReplayArguments& arguments) {
  for (const std::string& input : {arguments.rules_file, arguments.other_rules_file,
                                   arguments.recording.file == "-" ? "/dev/stdin" : arguments.recording.file}) {
    std::error_code absent;
    if (std::filesystem::equivalent(arguments.html_file, input, absent)) {
      throw server::Failure(EX_USAGE, "--html: " + arguments.html_file + " is an input, and would be overwritten");
    }
  }
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(arguments.html_file));
  std::ofstream trial(arguments.html_file, std::ios::app);
  check_written(trial, arguments.html_file);
  if (!existed) std::filesystem::remove(arguments.html_file);
}

int write_results(const replay::Summary& summary, const ReplayArguments& arguments) {
  if (arguments.json) {
    std::cout << replay::summary_json(summary);
  } else if (!arguments.decisions) {
    std::cout << replay::summary_text(summary);
  }
  check_written(std::cout, "stdout");
  if (!arguments.html_file.empty()) write_report(arguments.html_file, replay::summary_html(summary));
  const replay::Results& results = summary.results;
  const bool nothing_ran = results.skipped > 0 && results.requests() + results.other == 0;
  return nothing_ran || !summary.damage.empty() ? EX_DATAERR : EX_OK;
}

}  // namespace

int replay(const ReplayArguments& arguments) {
  const Rules rules = load_rules(arguments.rules_file);
  const std::optional<std::string> redis_url = server::redis_url(rules, arguments.store);
  std::optional<Rules> other_rules;
  if (!arguments.other_rules_file.empty()) other_rules = load_rules(arguments.other_rules_file);

  const bool answers_on_screen = arguments.decisions && isatty(STDOUT_FILENO) != 0;
  return with_recording(arguments.recording, !answers_on_screen, [&](RecordingFile& file, replay::Options options) {
    if (!arguments.html_file.empty()) check_report_file(arguments);
    replay::Recording recording = file.open(replay::attributes_of(rules.policies));
    std::optional<OrderlyStop> orderly;  // only Redis needs tidying
    if (redis_url) options.stop = orderly.emplace().token();
    options.store = redis_url.value_or("memory");
    options.policy = arguments.policy;
    options.decisions = arguments.decisions ? &std::cout : nullptr;
    options.other_rules = other_rules ? &*other_rules : nullptr;
    options.other_origin = arguments.other_rules_file;
    replay::Summary summary = replay::run(rules, recording, options);
    orderly.reset();
    summary.rules = arguments.rules_file;
    return write_results(summary, arguments);
  });
}

int suggest(const SuggestArguments& arguments) {
  return with_recording(arguments.recording, true, [&](RecordingFile& file, const replay::Options& options) {
    replay::Recording recording = file.open(arguments.wishes.per);
    check_written(std::cout << replay::suggest(recording, arguments.wishes, options), "stdout");
    return recording.damage().empty() ? EX_OK : EX_DATAERR;
  });
}

}  // namespace weir::cli
