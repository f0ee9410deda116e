#pragma once

#include <string>

namespace weir::cli {

struct ReplayArguments {
  std::string rules_file;
  std::string recording;  ///< "-" is standard input
  std::string policy;
  bool decisions = false;
  bool json = false;
};

/// `weir replay`. Returns the exit code, or throws InvalidRule or UnknownPolicy.
int replay(const ReplayArguments& arguments);

}  // namespace weir::cli
