#pragma once

// What gRPC lays over HTTP/2: status codes, deadlines and the framing of messages.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "weir/clock.hpp"
#include "weir/error.hpp"

namespace weir::server::grpc {

enum class Code : std::uint8_t {
  ok = 0,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  resource_exhausted = 8,
  failed_precondition = 9,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  unauthenticated = 16
};

class CallError : public Error {
 public:
  CallError(Code code, const std::string& message) : Error(message), code_(code) {}
  [[nodiscard]] Code code() const { return code_; }

 private:
  Code code_;
};

Code code_of(const std::exception& error);

/// What the headers of a call say.
struct Headers {
  enum class Method : std::uint8_t { unknown, should_rate_limit, health_check, health_watch, health_list };

  void add(std::string_view name, std::string_view value);

  Method method = Method::unknown;
  bool is_post = false;
  bool is_grpc = false;  ///< by its content type
  bool names_encoding = false;
  bool bad_timeout = false;
  std::optional<Duration> timeout;
};

/// The token in a header, if it is one that carries a token.
std::optional<std::string_view> token_in(std::string_view name, std::string_view value);

inline constexpr std::size_t prefix_bytes = 5;

/// Throws as soon as the start of a unary request shows that it cannot be served.
void check_body(std::string_view so_far, const Headers& headers);
/// The one message in a whole body that has passed check_body(). Throws CallError.
std::string_view message_in(std::string_view body);

/// Appends a message, which `write` appends to `out`.
template <class Write>
void append_message(std::string& out, const Write& write) {
  out.append(prefix_bytes, '\0');
  const std::size_t start = out.size();
  write(out);
  const std::size_t size = out.size() - start;
  for (std::size_t i = 0; i < 4; ++i) out[start - 1 - i] = static_cast<char>(size >> (8 * i));
}

std::size_t big_endian(std::string_view bytes);

}  // namespace weir::server::grpc
