#include <sysexits.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <functional>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/check_command.hpp"
#include "cli/replay_command.hpp"
#include "cli/serve_command.hpp"
#include "server/failure.hpp"
#include "shell/commands.hpp"
#include "shell/completions.hpp"
#include "shell/explain.hpp"
#include "shell/say.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace {

namespace shell = weir::shell;

/// An unset shell variable should not quietly mean no token, or another server.
std::string unless_empty(const std::string& given) { return given.empty() ? "it is empty" : ""; }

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

/// A command that asks a server. Each has arguments of its own, since CLI11 fills in the variables of all of them.
struct ClientCommand {
  ClientCommand(CLI::App& app, const char* name, const char* help,
                std::function<int(const shell::Arguments&)> perform, int& exit_code)
      : command(app.add_subcommand(name, help)) {
    add("--server", "URL", given->server, "[http://127.0.0.1:7420]")->envname("WEIR_SERVER");
    add("--token-file", "FILE", given->token_file, "Holds the server's token")->envname("WEIR_TOKEN_FILE");
    add("--ca-file", "FILE", given->ca_file, "The authorities to trust [the system's]")->envname("WEIR_CA_FILE");
    command->callback([perform = std::move(perform), self = *this, &exit_code] {
      weir::cli::refuse_empty_variables(*self.command);
      try {
        exit_code = perform(*self.given);
      } catch (const weir::server::Failure& failure) {
        shell::say(failure.what());
        exit_code = failure.exit_code();
      } catch (const weir::BadRequest& error) {
        shell::say(error.what());
        exit_code = EX_USAGE;
      }
    });
  }

  CLI::Option* add(const char* name, const char* kind, std::string& text, const char* help) const {
    return command->add_option(name, text, help)->type_name(kind)->check(unless_empty);
  }

  void add_request(const char* about_wait) const {
    add("POLICY", "NAME", given->policy, "The policy to ask")->required();
    command->add_option("ATTRIBUTES", given->attributes, "Such as user=42")->type_name("NAME=VALUE");
    add("--wait", "TIME", given->wait, about_wait)->envname("WEIR_WAIT");
    add("--cost", "N", given->cost, "For every rate limit [1]")->envname("WEIR_COST");
    add("--priority", "low|normal|high", given->priority, "In the queue [normal]")->envname("WEIR_PRIORITY");
    add("--hold", "TIME", given->hold, "The ticket's life, in place of the lease")->envname("WEIR_HOLD");
  }

  void add_ticket() const { command->add_option("TICKET", given->ticket, "What weir acquire printed")->required(); }

  CLI::App* command;
  std::shared_ptr<shell::Arguments> given = std::make_shared<shell::Arguments>();
};

void add_client_commands(CLI::App& app, std::vector<std::string> to_run, int& exit_code) {
  const ClientCommand acquire(app, "acquire", "Take a permit, and print any ticket", shell::acquire, exit_code);
  acquire.add_request("The longest to wait for it [0]");
  acquire.add("--id", "TEXT", acquire.given->id, "A repeat within a minute gets the same grant");

  const ClientCommand run(app, "run", "Wait for a permit, and hold it while a command runs", shell::run, exit_code);
  run.add_request("The longest to wait for it [366d]");
  run.command->footer("The command comes last, after --, as in: weir run push user=42 -- ./send.sh");
  run.given->command = std::move(to_run);

  const ClientCommand release(app, "release", "End a ticket, and free its slots", shell::release, exit_code);
  release.add_ticket();
  release.add("--outcome", "ok|failed|ignored", release.given->outcome, "How the work went [ok]");
  release.add("--latency", "TIME", release.given->latency, "How long it took [the time since the grant]");
  release.add("--cost", "N", release.given->cost, "The real cost, in place of the estimate; 0 cancels it");

  ClientCommand(app, "renew", "Give a ticket its life again", shell::renew, exit_code).add_ticket();
}

void add_explain_command(CLI::App& app, std::span<char*> words, int& exit_code) {
  const auto more = std::make_shared<shell::ExplainArguments>();
  // CLI11 does not say whether a value came from the environment.
  more->server_named =
      std::ranges::any_of(words, [](std::string_view word) { return word.starts_with("--server"); });
  const auto perform = [more](const shell::Arguments& given) { return shell::explain(given, *more); };
  const ClientCommand explain(app, "explain", "Show how a request would be treated, and why", perform, exit_code);
  CLI::App& command = *explain.command;
  command.add_option("REQUEST", more->words, "[RULES] POLICY [NAME=VALUE...], or [RULES] with --url");
  explain.add("--cost", "N", explain.given->cost, "For every rate limit [1]");
  explain.add("--priority", "low|normal|high", explain.given->priority, "[normal]");
  explain.add("--url", "URL", more->url, "Of an HTTP request, to put through the routes");
  explain.add("--method", "METHOD", more->method, "Of that request [GET]");
  command.add_option("--header", more->headers, "Of that request, as 'Name: value'; repeat it")
      ->allow_extra_args(false);
  explain.add("--client", "IP", more->client, "The address that it comes from");
  explain.add("--rules", "FILE", more->rules_file, "Explain by this file and its store, with no server");
  explain.add("--store", "URL", more->store, "Overrides that file's store")->envname("WEIR_STORE");
  command.add_flag("--json", more->json, "Print JSON");
  command.footer(
      "It charges nothing. Examples:\n  weir explain checkout user=42\n"
      "  weir explain rules.yaml --url https://shop.example/sale/1 --client 192.0.2.1");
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

/// Takes what follows `weir run ... --` out of the parser's sight, which would read its flags and brackets.
std::vector<std::string> take_command(int& argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "run") return {};
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  argc = static_cast<int>(dashes - argv);
  return {dashes == end ? end : dashes + 1, end};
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
  add_client_commands(app, take_command(argc, argv), exit_code);
  add_explain_command(app, {argv, argv + argc}, exit_code);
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
  try {
    return run(argc, argv);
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
