#include "cli/client_commands.hpp"

#include <sysexits.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/empty_values.hpp"
#include "server/failure.hpp"
#include "shell/commands.hpp"
#include "shell/explain.hpp"
#include "shell/say.hpp"

namespace weir::cli {
namespace {

/// A command that asks a server. Each has arguments of its own, since CLI11 fills in the variables of all of them.
struct ClientCommand {
  ClientCommand(CLI::App& app, const char* name, const char* help,
                std::function<int(const shell::Arguments&)> perform, int& exit_code)
      : command(app.add_subcommand(name, help)) {
    add("--server", "URL", given->server, "[http://127.0.0.1:7420]")->envname("WEIR_SERVER");
    add("--token-file", "FILE", given->token_file, "Holds the server's token")->envname("WEIR_TOKEN_FILE");
    add("--ca-file", "FILE", given->ca_file, "The authorities to trust [the system's]")->envname("WEIR_CA_FILE");
    command->callback([perform = std::move(perform), self = *this, &exit_code] {
      refuse_empty_variables(*self.command);
      try {
        exit_code = perform(*self.given);
      } catch (const server::Failure& failure) {
        shell::say(failure.what());
        exit_code = failure.exit_code();
      } catch (const BadRequest& error) {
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

void add_permit_commands(CLI::App& app, std::vector<std::string> to_run, int& exit_code) {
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

/// Takes what follows `weir run ... --` out of the parser's sight, which would read its flags and brackets.
std::vector<std::string> take_command(int& argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "run") return {};
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  argc = static_cast<int>(dashes - argv);
  return {dashes == end ? end : dashes + 1, end};
}

}  // namespace

void add_client_commands(CLI::App& app, int& argc, char** argv, int& exit_code) {
  add_permit_commands(app, take_command(argc, argv), exit_code);
  add_explain_command(app, {argv, argv + argc}, exit_code);
}

}  // namespace weir::cli
