#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace weir::server {

/// The secret that clients of a listener must present.
class Token {
 public:
  /// Space around it and a byte order mark are not part of it. Throws Failure.
  explicit Token(const std::filesystem::path& file);
  static Token random();

  /// The time it takes says nothing of how near the guess was.
  [[nodiscard]] bool matches(std::string_view guess) const;
  /// For a client to present.
  [[nodiscard]] const std::string& secret() const { return secret_; }

 private:
  Token() = default;

  std::string secret_;
};

/// What an Authorization header presents, unless it has another scheme.
std::optional<std::string_view> bearer_token(std::string_view authorization);

}  // namespace weir::server
