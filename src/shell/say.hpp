#pragma once

#include <iostream>
#include <string>

namespace weir::shell {

/// One line on standard error, in one write, since the command writes there too.
inline void say(const std::string& message) { std::cerr << "weir: " + message + '\n'; }

}  // namespace weir::shell
