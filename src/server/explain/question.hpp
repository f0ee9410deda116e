#pragma once

#include <string>
#include <string_view>

#include "weir/engine.hpp"
#include "weir/rules.hpp"

namespace weir::server::explain {

inline constexpr std::string_view api_path = "/v1/explain";

/// Where the counts in a report come from.
enum class Source : std::uint8_t {
  server,  ///< the engine that decides
  redis,   ///< an onlooker, which cannot see what each node keeps itself
  empty
};

/// A request to api_path, still encoded. With `/POLICY` it is as a peek. Without, its query or its body is a form
/// of `url`, `method`, `client` and any number of `header`.
struct Question {
  std::string target;
  std::string body;
};

/// The report as JSON. It waits for a shared store. Throws BadRequest.
std::string answer(const Question& question, Engine& engine, const Rules& rules, Source source);

}  // namespace weir::server::explain
