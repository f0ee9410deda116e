#include "server/resp/commands.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "text/units.hpp"
#include "text/words.hpp"

namespace weir::server::resp {
namespace {

using detail::same_word;
using wire::Op;

constexpr std::size_t any = SIZE_MAX;

// The busiest come first.
constexpr auto commands = std::to_array<Command>({
    {"cl.throttle", Verb::throttle, 5, 6, "Limits a key: key max_burst count period [quantity]"},
    {"weir.acquire", Verb::call, 2, any,
     "Decides and charges: policy [COST n] [WAIT ms] [HOLD ms] [PRIORITY p] [ID id] [COSTS limit n ...] "
     "[ATTRS name value ...]",
     Op::acquire},
    {"weir.release", Verb::call, 2, any, "Ends a ticket: ticket [OUTCOME o] [COST n] [COSTS limit n ...]",
     Op::release},
    {"weir.peek", Verb::call, 2, any, "Answers as WEIR.ACQUIRE would, and charges nothing", Op::peek},
    {"weir.renew", Verb::call, 2, 2, "Gives a ticket its life again: ticket", Op::renew},
    {"weir.charge", Verb::call, 2, any,
     "Records a cost afterwards: policy [COST n] [COSTS limit n ...] [ATTRS name value ...]", Op::charge},
    {"weir.reset", Verb::call, 2, any, "Forgets keys: policy [LIMIT name] [ATTRS name value ...]", Op::reset},
    {"weir.pause", Verb::call, 2, any, "Refuses keys for a time: policy FOR ms [LIMIT name] [ATTRS name value ...]",
     Op::pause},
    {"multi", Verb::multi, 1, 1, "Queues commands until EXEC"},
    {"exec", Verb::exec, 1, 1, "Runs the queued commands in order, but not atomically"},
    {"ping", Verb::ping, 1, 2, "Answers PONG"},
    {"del", Verb::del, 2, any, "Forgets keys of CL.THROTTLE"},
    {"unlink", Verb::del, 2, any, "The same as DEL"},
    {"discard", Verb::discard, 1, 1, "Drops the queued commands"},
    {"auth", Verb::auth, 2, 3, "Presents the token: [user] token"},
    {"hello", Verb::hello, 1, any, "Chooses the protocol: [2|3 [AUTH user token] [SETNAME name]]"},
    {"client", Verb::client, 2, any, "Names or describes this connection"},
    {"cluster", Verb::cluster, 1, any, "Says that this is not a cluster"},
    {"command", Verb::command, 1, 64, "Describes the commands"},
    {"config", Verb::config, 2, any, "Finds no settings"},
    {"echo", Verb::echo, 2, 2, "Answers with its argument"},
    {"info", Verb::info, 1, any, "Describes the server"},
    {"quit", Verb::quit, 1, any, "Closes the connection"},
    {"reset", Verb::reset, 1, 1, "Makes the connection as new"},
    {"select", Verb::select, 2, 2, "Chooses one of 16 sets of CL.THROTTLE keys"},
});

void write_info(const Command* command, Writer out) {
  if (command == nullptr) {
    out.null();
    return;
  }
  const auto least = static_cast<std::int64_t>(command->least_words);
  const std::int64_t first_key = command->verb == Verb::throttle || command->verb == Verb::del ? 1 : 0;
  out.array(10).text(command->name).integer(command->least_words == command->most_words ? least : -least);
  out.array(0).integer(first_key).integer(command->verb == Verb::del ? -1 : first_key).integer(first_key);
  out.array(0).array(0).array(0).array(0);  // ACL categories, tips, key specifications and subcommands
}

void write_docs(const Command& command, Writer out) {
  out.text(command.name).map(2).text("summary").text(command.summary);
  out.text("group").text(command.verb <= Verb::del ? "generic" : "connection");
}

/// Those named after the subcommand, or else all.
std::vector<const Command*> chosen_by(Words words) {
  std::vector<const Command*> chosen;
  for (std::size_t i = 2; i < words.size(); ++i) chosen.push_back(find_command(words[i]));
  if (!chosen.empty()) return chosen;
  for (const Command& command : commands) chosen.push_back(&command);
  return chosen;
}

}  // namespace

void Command::reject_arity() const {
  if (verb == Verb::throttle) {
    throw Rejection("Cell error: Usage: cl.throttle <key> <max_burst> <count per period> <period> [<quantity>]");
  }
  throw Rejection("ERR wrong number of arguments for '" + std::string(name) + "' command");
}

const Command* find_command(std::string_view name) {
  const auto* found = std::ranges::find_if(commands, [name](const Command& command) {
    return command.name.size() == name.size() && same_word(command.name, name);
  });
  return found == commands.end() ? nullptr : found;
}

void reject_unknown_command(std::string_view name) {
  throw Rejection("ERR unknown command " + detail::quote(name) + "; COMMAND LIST names those that weir has");
}

void reject_subcommand(Words words) {
  throw Rejection("ERR unknown subcommand or wrong number of arguments for " + detail::quote(words[1]));
}

void describe_commands(Words words, Writer out) {
  const std::string_view what = words.size() > 1 ? words[1] : "info";
  std::vector<const Command*> chosen = chosen_by(words);
  if (same_word(what, "info")) {
    out.array(chosen.size());
    for (const Command* command : chosen) write_info(command, out);
  } else if (same_word(what, "docs")) {
    std::erase(chosen, nullptr);
    out.map(chosen.size());
    for (const Command* command : chosen) write_docs(*command, out);
  } else if (same_word(what, "count") && words.size() == 2) {
    out.integer(commands.size());
  } else if (same_word(what, "list") && words.size() == 2) {
    out.array(commands.size());
    for (const Command& command : commands) out.text(command.name);
  } else {
    reject_subcommand(words);
  }
}

}  // namespace weir::server::resp
