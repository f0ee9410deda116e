#include <sysexits.h>

#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <memory>
#include <string>

#include "cli/check_command.hpp"
#include "cli/replay_command.hpp"
#include "cli/serve_command.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace {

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

void add_replay_command(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<weir::cli::ReplayArguments>();
  CLI::App* command = app.add_subcommand("replay", "Run recorded traffic through the rules, on its own clock");
  command->add_option("RULES", arguments->rules_file, "The rules file")->required();
  command->add_option("FILE", arguments->recording, "Events in JSON Lines; - is standard input")->required();
  command->add_option("--policy", arguments->policy, "The policy for events that name none");
  command->add_option("--store", arguments->store, "A Redis URL to replay through, under a scratch prefix [memory]")
      ->type_name("URL")
      ->check([](const std::string& url) { return url.empty() ? "it is empty" : ""; });
  command->add_flag("--decisions", arguments->decisions, "Print one JSON answer a line");
  command->add_flag("--json", arguments->json, "Print the summary as JSON");
  command->callback([arguments, &exit_code] { exit_code = weir::cli::replay(*arguments); });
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
