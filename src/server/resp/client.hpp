#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/resp/commands.hpp"
#include "server/token.hpp"

namespace weir::server::resp {

/// What a connection has said about itself, and the commands that concern only that.
class Client {
 public:
  explicit Client(const Token* token);

  /// Any but the commands of limits and transactions. Throws Rejection, and has then written nothing.
  void answer(Verb verb, Words words, std::string& output);
  void reset();

  [[nodiscard]] bool welcome() const { return welcome_; }
  [[nodiscard]] Version version() const { return version_; }
  /// Of the database that is selected.
  [[nodiscard]] std::string_view space() const { return space_; }

 private:
  void authenticate(std::string_view password);
  void hello(Words words, std::string& output);
  void client(Words words, Writer out);
  void rename(std::string_view name);
  void select(std::string_view index);

  const Token* token_;
  std::int64_t id_;
  bool welcome_ = false;
  Version version_ = Version::two;
  std::string name_;
  std::string space_;
};

}  // namespace weir::server::resp
