#pragma once

// The WEIR.* commands.

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "server/resp/parser.hpp"
#include "server/resp/writer.hpp"
#include "weir/decision.hpp"
#include "wire/call.hpp"

namespace weir::server::resp {

/// Turns commands into calls. A call views its command, and lasts until the next is read.
class CallReader {
 public:
  /// Throws BadRequest.
  const wire::Call& read(wire::Op op, Words words);

 private:
  /// Reads pairs up to the next option, and returns what is left.
  Words read_pairs(wire::Op op, wire::Word list, Words words);
  std::string_view with_unit(wire::Word word, std::string_view value);

  std::vector<wire::Field> fields_;
  std::deque<std::string> durations_;
  wire::Decoder decoder_;
};

void write_decision(const Decision& decision, Writer out);
inline void write_ok(bool ok, Writer out) { out.integer(ok ? 1 : 0); }
inline void write_charged(const Decision& /*decision*/, Writer out) { out.integer(1); }

}  // namespace weir::server::resp
