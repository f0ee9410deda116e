#pragma once

#include <string_view>

namespace weir::web {

/// The text of a file under web/, named without its folder, or of "chart.min.js". Empty if there is none.
std::string_view file(std::string_view name);

}  // namespace weir::web
