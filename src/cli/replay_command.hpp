#pragma once

#include <string>

namespace weir::cli {

struct ReplayArguments {
  std::string rules_file;
  std::string recording;  ///< "-" is standard input
  std::string policy;
  std::string store = "memory";
  bool decisions = false;
  bool json = false;
};

/// `weir replay`. Returns the exit code, or throws InvalidRule, UnknownPolicy or StoreDown.
int replay(const ReplayArguments& arguments);

}  // namespace weir::cli
