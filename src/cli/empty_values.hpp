#pragma once

// An unset shell variable should not quietly mean no token, another server or another state file.

#include <CLI/App.hpp>
#include <cstdlib>
#include <string>

namespace weir::cli {

/// A check for an option.
inline std::string unless_empty(const std::string& given) { return given.empty() ? "it is empty" : ""; }

/// CLI11 takes an empty variable for an unset one.
inline void refuse_empty_variables(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    const char* value = std::getenv(option->get_envname().c_str());
    if (value != nullptr && *value == '\0' && option->empty())
      throw CLI::ValidationError(option->get_envname(), "it is empty");
  }
}

}  // namespace weir::cli
