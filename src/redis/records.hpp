#pragma once

// What nodes write for each other to read, format 1: each is a row of fields, where a number is 8 bytes, least
// first, and a text is its length and its bytes. A reader ignores fields after those that it knows, and throws
// StoreDown if some are missing.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/fingerprint.hpp"
#include "redis/key_names.hpp"
#include "redis/script/steps.hpp"
#include "weir/request.hpp"

namespace weir::redis {

/// One shared limit's part in a grant.
struct Charge {
  std::string limit;
  std::string stem;
  std::uint32_t variant = 0;
  KeyName key;
  std::int64_t cost = 0;
  Micros lease = 0;  ///< above 0 for a slot
  Receipt receipt{};
  detail::Fingerprint line{};  ///< its key in the granting node's own store; not written
};

/// All that is needed to finish a grant on any node.
struct Holdings {
  std::string policy;
  NodeId keeper = 0;  ///< the node that has counted it in its own store too, if any
  std::vector<Charge> charges{};

  [[nodiscard]] std::string text() const;
  static Holdings from(std::string_view text);
};

/// The first answer to a request with an id. The script files it with only the ticket, and the rest follows.
struct FirstAnswer {
  Ticket ticket;
  bool complete = false;
  std::string limit{};
  std::int64_t remaining = 0;
  Micros reset_after = 0;
  bool paced = false;

  [[nodiscard]] std::string text() const;
  static FirstAnswer from(std::string_view text);
};

/// A message to one node.
struct Notice {
  enum class Kind : std::uint8_t { call, released, renewed };

  Kind kind = Kind::call;
  detail::Fingerprint line{};  ///< whose first waiter should ask again
  Ticket ticket{};
  Settlement settlement{};  ///< views the text that it was read from

  [[nodiscard]] std::string text() const;
  static Notice from(std::string_view text);
};

}  // namespace weir::redis
