#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "server/allowance.hpp"
#include "weir/error.hpp"

namespace weir::server::http {

inline constexpr std::size_t max_header_bytes = 32 * 1024;  ///< the request line too
/// A proxy sends all that its client did, and more.
inline constexpr std::size_t max_forwarded_header_bytes = 64 * 1024;
inline constexpr std::size_t max_body_bytes = 1024 * 1024;

class TooManyBodies : public Error {
 public:
  using Error::Error;
};

/// As much of a request as weir looks at.
struct Message {
  enum class Method : char { other, get, head, post };

  Method method = Method::other;
  bool http10 = false;
  bool keep_alive = false;
  bool expects_continue = false;
  bool has_origin = false;
  bool forward_auth = false;  ///< it is for /v1/auth
  std::string target;
  std::string bearer;      ///< from Authorization
  std::string weir_token;  ///< from X-Weir-Token
  std::string headers;     ///< for forward-auth only: a line of NAME:VALUE for each
  std::string body;
};

/// Reads requests one after another, reusing its buffers.
class Parser {
 public:
  Parser();
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  /// Returns how many bytes it took, and stops at the end of the header. Throws BadRequest or TooManyBodies.
  std::size_t put(std::string_view input);
  [[nodiscard]] bool header_done() const;
  [[nodiscard]] bool done() const;
  [[nodiscard]] const Message& message() const { return message_; }
  /// Gets ready for the next request.
  void reset();

 private:
  class Beast;

  Message message_;
  Allowance allowance_;
  std::unique_ptr<Beast> beast_;
};

}  // namespace weir::server::http
