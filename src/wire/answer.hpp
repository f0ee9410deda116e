#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "weir/decision.hpp"

namespace weir::wire {

/// Rounded up, as in every answer.
inline std::int64_t whole_milliseconds(Duration length) {
  return std::chrono::ceil<std::chrono::milliseconds>(length).count();
}

/// A decision as a JSON object. It has a `ticket` unless that text is empty, and a `lease_ms` unless that is zero.
void append_answer(std::string& out, const Decision& decision, std::string_view ticket, Duration lease = {});
/// The answer of an operation that decides nothing.
void append_ok(std::string& out, bool ok, bool degraded = false);

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
void append_string(std::string& out, std::string_view text);
void append_number(std::string& out, std::int64_t number);
/// For a header, which holds only printable ASCII.
std::string percent_encoded(std::string_view text);

}  // namespace weir::wire
