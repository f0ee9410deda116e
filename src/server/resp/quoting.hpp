#pragma once

#include <string>
#include <string_view>

namespace weir::server::resp {

/// Moves the first word of an inline command from `line` to the end of `out`, undoing its quotes as Redis does.
/// False if there is none. Throws ProtocolError.
bool take_word(std::string_view& line, std::string& out);

}  // namespace weir::server::resp
