#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace weir::cli {

/// CLI11 takes an empty variable for an absent one.
void refuse_empty_variables(const CLI::App& command);

void add_serve_command(CLI::App& app, int& exit_code);

}  // namespace weir::cli
