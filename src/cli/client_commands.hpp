#pragma once

#include <CLI/App.hpp>

namespace weir::cli {

/// `weir acquire`, `run`, `release`, `renew` and `explain`. Lowers `argc` to leave out the command that `run` runs.
void add_client_commands(CLI::App& app, int& argc, char** argv, int& exit_code);

}  // namespace weir::cli
