#include <sysexits.h>

#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "weir/error.hpp"

namespace {

int run(int argc, char** argv) {
  CLI::App app{"An exact rate and concurrency limiter", "weir"};
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(0, 1);

  int exit_code = EX_OK;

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
  } catch (const std::exception& error) {
    return report(error, EX_SOFTWARE);
  }
}
