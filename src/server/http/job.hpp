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
      const Response response = answer();
      append_reply(out, framing_, response);
    } catch (const std::exception& error) {
      append_error_reply(out, framing_, error);
    }
  }
  [[nodiscard]] bool was_last() const final { return framing_.last; }

 protected:
  /// For answer(), in a job that goes alone.
  void close_afterwards() { framing_.last = true; }

 private:
  Framing framing_;
};

}  // namespace weir::server::http
