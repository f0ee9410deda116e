#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace weir::cli {

void add_serve_command(CLI::App& app, int& exit_code);

}  // namespace weir::cli
