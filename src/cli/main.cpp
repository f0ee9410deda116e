#include <sysexits.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <exception>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "cli/check_command.hpp"
#include "cli/client_commands.hpp"
#include "cli/empty_values.hpp"
#include "cli/replay_command.hpp"
#include "cli/serve_command.hpp"
#include "server/failure.hpp"
#include "shell/completions.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace {

namespace shell = weir::shell;
using weir::cli::unless_empty;

void add_check_command(CLI::App& app) {
  const auto rules_file = std::make_shared<std::string>();
  const auto envoy_config = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("check", "Validate a rules file");
  command->add_option("RULES", *rules_file, "The rules file")->envname("WEIR_RULES");
  command->add_option("--envoy-config", *envoy_config, "A file or folder of envoyproxy/ratelimit's YAML")
      ->type_name("PATH")
      ->envname("WEIR_ENVOY_CONFIG");
  command->callback([rules_file, envoy_config] {
    if (rules_file->empty() && envoy_config->empty()) throw CLI::RequiredError("RULES or --envoy-config");
    weir::cli::check(*rules_file, *envoy_config);
  });
}

void add_recording_options(CLI::App& command, const char* name, weir::cli::RecordingArguments& recording) {
  command
      .add_option(name, recording.file, "An access log, JSON Lines, CSV or TSV, plain or gzip; - is standard input")
      ->type_name("FILE")
      ->required();
  command.add_option("--host", recording.host, "The host of requests that name none")->type_name("NAME");
  command.add_option("--timezone", recording.timezone, "Of times that name no zone [UTC]")->type_name("ZONE");
  command.add_option("--date-order", recording.date_order, "Of dates such as 01/02/2027")
      ->type_name("dmy|mdy")
      ->check(CLI::IsMember({"dmy", "mdy"}).description(""));
}

void add_suggest_command(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<weir::cli::SuggestArguments>();
  CLI::App* command = app.add_subcommand("suggest", "Propose a rules file from recorded traffic");
  add_recording_options(*command, "LOG", arguments->recording);
  const auto add_list = [&](const char* name, const char* kind, std::vector<std::string>& items, const char* help) {
    command->add_option(name, items, help)->type_name(kind)->delimiter(',')->allow_extra_args(false);
  };
  add_list("--per", "NAMES", arguments->wishes.per, "The attributes that tell clients apart [ip]");
  add_list("--trusted-proxies", "CIDRS", arguments->wishes.trusted_proxies,
           "Whose X-Forwarded-For names the client");
  command
      ->add_option("--capacity", arguments->wishes.capacity, "What the service can take; adds a total of 75% of it")
      ->type_name("RATE")
      ->check(unless_empty);
  command->callback([arguments, &exit_code] { exit_code = weir::cli::suggest(*arguments); });
}

void add_replay_command(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<weir::cli::ReplayArguments>();
  CLI::App* command = app.add_subcommand("replay", "Run recorded traffic through the rules, on its own clock");
  command->add_option("RULES", arguments->rules_file, "The rules file")->required();
  add_recording_options(*command, "FILE", arguments->recording);
  command->add_option("--policy", arguments->policy,
                      "The policy for requests that name none, in place of the routes");
  command->add_option("--compare", arguments->other_rules_file, "Other rules, to show what they would change")
      ->type_name("FILE")
      ->check(unless_empty);
  command->add_option("--html", arguments->html_file, "Also write a report, as one page")
      ->type_name("FILE")
      ->check(unless_empty);
  command->add_option("--store", arguments->store, "A Redis URL to replay through, under a scratch prefix [memory]")
      ->type_name("URL")
      ->check(unless_empty);
  command->add_flag("--decisions", arguments->decisions, "Print one JSON answer a line");
  command->add_flag("--json", arguments->json, "Print the summary as JSON");
  command->callback([arguments, &exit_code] { exit_code = weir::cli::replay(*arguments); });
}

shell::Parameter describe(const CLI::Option& option) {
  std::string kind = option.get_type_name();
  const bool takes_file =
      kind == "FILE" || kind == "PATH" || option.check_name("RULES") || option.check_name("REQUEST");
  if (kind.find('|') == std::string::npos) kind.clear();
  std::ranges::replace(kind, '|', ' ');
  return {option.get_lnames().empty() ? "" : option.get_lnames().front(), option.get_description(),
          option.get_items_expected_max() > 0, takes_file, kind};
}

void print_completions(const CLI::App& app, const std::string& shell_name) {
  std::vector<shell::Command> commands;
  for (const CLI::App* definition : app.get_subcommands({})) {
    shell::Command& command = commands.emplace_back();
    command.name = definition->get_name();
    command.help = definition->get_description();
    for (const CLI::Option* option : definition->get_options()) {
      if (option->nonpositional()) command.flags.push_back(describe(*option));
      if (option->get_positional() && !command.positional.takes_value) command.positional = describe(*option);
    }
  }
  std::cout << shell::completions(shell_name, commands);
}

void add_completions_command(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("completions", "Print the completion script for a shell");
  command->add_option("SHELL", *name)->type_name("bash|zsh|fish")->required();
  command->callback([name, &app] {
    if (*name != "bash" && *name != "zsh" && *name != "fish")
      throw CLI::ValidationError("SHELL", "bash, zsh or fish");
    print_completions(app, *name);
  });
}

int run(int argc, char** argv) {
  CLI::App app{"An exact rate and concurrency limiter", "weir"};
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return weir::detail::without_secrets(error.what()) + "\nRun with --help for more information.\n";
  });

  int exit_code = EX_OK;
  weir::cli::add_serve_command(app, exit_code);
  add_check_command(app);
  add_replay_command(app, exit_code);
  add_suggest_command(app, exit_code);
  weir::cli::add_client_commands(app, argc, argv, exit_code);
  add_completions_command(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EX_OK : EX_USAGE;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return EX_USAGE;
  }
  return exit_code;
}

int report(const std::exception& error, int exit_code) {
  std::cerr << error.what() << '\n';
  return exit_code;
}

}  // namespace

int main(int argc, char** argv) {
  // A cap on file size should fail one write. Unlike SIG_IGN, a handler is not passed on to `weir run`'s command.
  if (std::signal(SIGXFSZ, [](int /*signal*/) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int exit_code = run(argc, argv);
    if (std::cout.flush() || exit_code != EX_OK) return exit_code;
    std::cerr << "stdout: cannot write: " << weir::server::last_system_error() << '\n';
    return EX_IOERR;
  } catch (const std::bad_alloc&) {
    std::cerr << "out of memory\n";
    return EX_OSERR;
  } catch (const weir::InvalidRule& error) {
    return report(error, EX_CONFIG);
  } catch (const weir::BadRequest& error) {
    return report(error, EX_USAGE);
  } catch (const weir::StoreDown& error) {
    return report(error, EX_UNAVAILABLE);
  } catch (const std::exception& error) {
    return report(error, EX_SOFTWARE);
  }
}
