#include "server/log_output.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>

#include "net/waiting.hpp"

namespace weir::server::log {
namespace {

constexpr std::chrono::milliseconds patience_with_log{250};

}  // namespace

bool Output::write(std::string_view line) {
  stalled_ = (mid_line_ && !put("\n")) || !put(line);
  return !stalled_;
}

// Others share the descriptor, so it cannot be made non-blocking. But a pipe that is ready takes PIPE_BUF bytes.
bool Output::put(std::string_view bytes) {
  const net::Instant deadline = net::Steady::now() + (stalled_ ? std::chrono::milliseconds{0} : patience_with_log);
  while (!bytes.empty()) {
    if (!net::wait_for(STDERR_FILENO, POLLOUT, nullptr, deadline).ready) return false;
    const ssize_t size = ::write(STDERR_FILENO, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
    if (size <= 0) return false;
    mid_line_ = bytes[size - 1] != '\n';
    bytes.remove_prefix(size);
  }
  return true;
}

}  // namespace weir::server::log
