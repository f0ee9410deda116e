#include "server/grpc/protocol.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "envoy/call.hpp"
#include "server/token.hpp"

namespace weir::server::grpc {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

Headers::Method method_at(std::string_view path) {
  using enum Headers::Method;
  if (path == "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"sv) return should_rate_limit;
  if (path == "/grpc.health.v1.Health/Check"sv) return health_check;
  if (path == "/grpc.health.v1.Health/Watch"sv) return health_watch;
  return path == "/grpc.health.v1.Health/List"sv ? health_list : unknown;
}

/// Not application/grpc-web, and not a subtype such as +json.
bool is_grpc_type(std::string_view type) {
  type = type.substr(0, type.find(';'));
  return type == "application/grpc"sv || type == "application/grpc+proto"sv;
}

/// Up to 8 digits and a unit.
std::optional<Duration> parse_timeout(std::string_view text) {
  constexpr std::string_view units = "HMSmun";
  constexpr std::array<Duration, 5> lengths{1h, 1min, 1s, 1ms, 1us};
  if (text.size() < 2 || text.size() > 9) return std::nullopt;
  std::uint32_t count = 0;
  const std::size_t unit = units.find(text.back());
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end != &text.back() || unit == std::string_view::npos) return std::nullopt;
  if (unit == lengths.size()) return std::chrono::ceil<Duration>(std::chrono::nanoseconds{count});
  return std::min<Duration>(count * lengths[unit], bounds::max_period);
}

std::size_t announced_size(std::string_view body) { return big_endian(body.substr(1, 4)); }

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

}  // namespace

Code code_of(const std::exception& error) {
  if (const auto* failed = dynamic_cast<const CallError*>(&error)) return failed->code();
  if (is<envoy::NeedsRelease>(error)) return Code::failed_precondition;
  if (is<TooLarge>(error) || is<StoreFull>(error)) return Code::resource_exhausted;
  if (is<BadRequest>(error)) return Code::invalid_argument;
  return is<StoreDown>(error) ? Code::unavailable : Code::internal;
}

void Headers::add(std::string_view name, std::string_view value) {
  if (name == ":path"sv) {
    method = method_at(value);
  } else if (name == ":method"sv) {
    is_post = value == "POST"sv;
  } else if (name == "content-type"sv) {
    is_grpc = is_grpc_type(value);
  } else if (name == "grpc-timeout"sv) {
    timeout = parse_timeout(value);
    bad_timeout = !timeout;
  } else if (name == "grpc-encoding"sv) {
    names_encoding = value != "identity"sv;
  }
}

std::optional<std::string_view> token_in(std::string_view name, std::string_view value) {
  if (name == "x-weir-token"sv) return value;
  return name == "authorization"sv ? bearer_token(value) : std::nullopt;
}

void check_body(std::string_view so_far, const Headers& headers) {
  if (so_far.size() < prefix_bytes) return;
  if (so_far.front() == 1 && headers.names_encoding) {
    throw CallError(Code::unimplemented, "compressed messages are not supported");
  }
  if (so_far.front() != 0) throw CallError(Code::internal, "the message has a bad compression flag");
  const std::size_t size = announced_size(so_far);
  envoy::check_message_size(size);
  if (so_far.size() > prefix_bytes + size) throw CallError(Code::unimplemented, "this method takes one message");
}

std::string_view message_in(std::string_view body) {
  if (body.empty()) throw CallError(Code::unimplemented, "this method takes one message");
  if (body.size() < prefix_bytes || body.size() < prefix_bytes + announced_size(body)) {
    throw CallError(Code::internal, "the message is cut short");
  }
  return body.substr(prefix_bytes);
}

std::size_t big_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace weir::server::grpc
