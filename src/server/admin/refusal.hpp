#pragma once

#include <string>

#include "server/http/reply.hpp"
#include "weir/error.hpp"

namespace weir::server::admin {

/// Why something was not done. A mistake at a line of the rules is a rules::Fault instead.
class Refusal : public Error {
 public:
  Refusal(http::Status status, const std::string& cause) : Error(cause), status_(status) {}
  [[nodiscard]] http::Status status() const { return status_; }

 private:
  http::Status status_;
};

}  // namespace weir::server::admin
