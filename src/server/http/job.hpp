#pragma once

#include <exception>
#include <string>

#include "server/http/reply.hpp"
#include "server/job.hpp"

namespace weir::server::http {

/// A job whose answer is an HTTP reply.
class Job : public server::Job {
 public:
  /// Called once, when it is done. Throws what the call failed with.
  virtual Response answer() = 0;

  void frame(Framing framing) { framing_ = framing; }
  void write(std::string& out) final {
    try {
      append_reply(out, framing_, answer());
    } catch (const std::exception& error) {
      append_error_reply(out, framing_, error);
    }
  }

 private:
  Framing framing_;
};

}  // namespace weir::server::http
