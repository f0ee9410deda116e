#pragma once

// CL.THROTTLE, the command of the redis-cell module, on weir's token bucket.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "server/resp/parser.hpp"
#include "server/resp/writer.hpp"
#include "weir/item.hpp"

namespace weir::server::resp {

/// Turns commands into items. An item lasts until the next is read.
class ThrottleReader {
 public:
  /// Throws Rejection.
  Item read(Words words, std::string_view space);

 private:
  using Numbers = std::array<std::int64_t, 3>;

  Numbers numbers_{};  ///< of the last command, which the next usually repeats
  std::optional<Algorithm> bucket_;
};

/// Writes the reply to one item.
class ThrottleReply {
 public:
  explicit ThrottleReply(const Item& item) : limit_(*item.algorithm->options().burst), cost_(item.cost) {}

  /// Throws StoreFull.
  void operator()(const Statement& statement, Writer out) const;

 private:
  std::int64_t limit_;
  std::int64_t cost_;
};

}  // namespace weir::server::resp
