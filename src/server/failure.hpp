#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "weir/error.hpp"

namespace weir::server {

/// Something that the server cannot do, with the code from sysexits.h to exit with.
class Failure : public Error {
 public:
  Failure(int exit_code, const std::string& message) : Error(message), exit_code_(exit_code) {}
  [[nodiscard]] int exit_code() const { return exit_code_; }

 private:
  int exit_code_;
};

inline std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace weir::server
