#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::shell {

/// A flag, or a positional argument.
struct Parameter {
  std::string flag;  ///< without its dashes; empty if positional
  std::string help;
  bool takes_value = false;
  bool takes_file = false;
  std::string choices;  ///< with spaces between them
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Parameter> flags;
  Parameter positional;  ///< the first stands for all
};

/// The completion script for "bash", "zsh" or "fish". What follows `--` is completed as a command of its own.
std::string completions(std::string_view shell, const std::vector<Command>& commands);

}  // namespace weir::shell
