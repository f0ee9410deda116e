#pragma once

// Strangers write what is in a log, and it must not steer a terminal or a page.

#include <string>
#include <string_view>

namespace weir::replay {

/// With control characters, changes of direction and bytes that are not UTF-8 written as \xNN.
std::string printable(std::string_view text);

/// The same JSON with `<` and the control characters that JSON allows written as \uNNNN.
std::string inert_json(std::string json);

}  // namespace weir::replay
