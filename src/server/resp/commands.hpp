#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "server/resp/parser.hpp"
#include "server/resp/writer.hpp"
#include "wire/call.hpp"

namespace weir::server::resp {

enum class Verb : std::uint8_t {
  throttle,
  call,  ///< WEIR.*
  del,
  multi,
  exec,
  discard,
  reset,
  quit,
  auth,
  hello,
  client,
  cluster,
  command,
  config,
  echo,
  info,
  ping,
  select
};

struct Command {
  std::string_view name;
  Verb verb;
  std::size_t least_words;  ///< with the name
  std::size_t most_words;
  std::string_view summary;
  wire::Op op = wire::Op::acquire;  ///< of a call

  [[nodiscard]] bool works_before_auth() const {
    return verb == Verb::auth || verb == Verb::hello || verb == Verb::quit || verb == Verb::reset;
  }
  /// Whether it runs at once inside MULTI.
  [[nodiscard]] bool controls_transaction() const { return verb >= Verb::multi && verb <= Verb::quit; }
  /// Throws Rejection.
  void check_arity(std::size_t words) const {
    if (words < least_words || words > most_words) reject_arity();
  }

 private:
  [[noreturn]] void reject_arity() const;
};

/// In any letter case. Null if there is none.
const Command* find_command(std::string_view name);

[[noreturn]] void reject_unknown_command(std::string_view name);
/// For the second word of a command that has subcommands.
[[noreturn]] void reject_subcommand(Words words);

/// Answers COMMAND.
void describe_commands(Words words, Writer out);

}  // namespace weir::server::resp
