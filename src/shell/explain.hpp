#pragma once

#include <string>
#include <vector>

#include "shell/commands.hpp"

namespace weir::shell {

/// What `weir explain` takes besides the Arguments of a request. Empty if not given.
struct ExplainArguments {
  std::vector<std::string> words;  ///< [RULES] [POLICY [NAME=VALUE...]]
  std::string rules_file;
  std::string store;
  bool server_named = false;  ///< on the command line

  std::string url;
  std::string method;
  std::vector<std::string> headers;
  std::string client;

  bool json = false;
};

/// Returns the exit code. Throws BadRequest, InvalidRule, StoreDown or server::Failure.
int explain(Arguments arguments, ExplainArguments more);

}  // namespace weir::shell
