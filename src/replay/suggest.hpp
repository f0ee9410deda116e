#pragma once

#include <string>
#include <vector>

#include "replay/replay.hpp"

namespace weir::replay {

struct Wishes {
  std::vector<std::string> per;
  std::string capacity{};  ///< a rate, or empty
  std::vector<std::string> trusted_proxies{};
};

/// Proposes limits from a recording's traffic, and tries them on it. Of the options it takes `origin` and
/// `complain`. Returns a rules file with the findings in comments. Throws BadRequest for wishes that make no rules,
/// Unusable, or std::system_error.
std::string suggest(Recording& recording, const Wishes& wishes, const Options& options);

}  // namespace weir::replay
