#pragma once

#include <string>
#include <string_view>

namespace weir::shell {

/// What /v1/explain answered, for people. Throws std::exception if it is not such a report.
std::string explanation_text(std::string_view json);

}  // namespace weir::shell
