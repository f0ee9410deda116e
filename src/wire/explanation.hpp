#pragma once

#include <string>

#include "engine/breaker_names.hpp"
#include "weir/explanation.hpp"

namespace weir::wire {

using detail::breaker_state_names;

/// As a rules file has it, such as "token_bucket: 10/s, burst: 20". A time zone has no name, so it is left out.
std::string algorithm_text(const Algorithm& algorithm);

/// An explanation as a JSON object. `verdict` and each `standing` are answers, as append_answer() writes them.
///
///     {"blocked":false,"exempt":false,"breaker":"closed","verdict":{...},"limits":[
///       {"name":"buyer","use":"applies","shadow":false,"override":0,"variant":"trial","kind":"token_bucket",
///        "size":20,"algorithm":"token_bucket: 10/s, burst: 20","withheld":0,"key":{"user":"42"},"standing":{...}},
///       {"name":"item","use":"lacks_attribute","shadow":true,"missing":"item"}]}
void append_explanation(std::string& out, const Explanation& explanation);

}  // namespace weir::wire
