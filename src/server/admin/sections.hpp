#pragma once

// A rules file cut at its top-level keys, so that a part can be published with its comments. These take text whose
// secrets are hidden and whose lines end in LF, and throw rules::Fault.

#include <string>
#include <string_view>

namespace weir::server::admin {

/// Without the sections that are this node's own, and without the numbers of hidden values.
std::string shared_part(std::string_view text);

/// `shared`, with the own sections of `text` where they were. Its hidden values are those of `text`.
std::string with_shared_part(std::string_view text, std::string_view shared);

/// Names a shared part. Blank lines and spaces at the end of a line make no difference.
std::string rules_id(std::string_view shared);

}  // namespace weir::server::admin
