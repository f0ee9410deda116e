#pragma once

// What servers leave for each other in Redis. Each is a line for each field, and its last field is the rest. They
// are read leniently, since nothing in them is trusted.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::server::admin {

struct Publication {
  std::string stamp{};                  ///< random
  std::int64_t time = 0;                ///< in seconds since 1970, only to be shown
  std::vector<std::string> replaces{};  ///< the ids of the rules that it may take the place of, newest first
  std::string from{};
  std::string rules{};  ///< a shared part

  static Publication parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// What a server says of itself.
struct Card {
  std::string rules{};  ///< the id of those in force
  /// What became of the publication: "published", "unsaved", "kept", "refused" or "ignored". Empty if there is
  /// none.
  std::string state{};
  std::string stamp{};  ///< of that publication
  std::string name{};

  static Card parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

}  // namespace weir::server::admin
