#pragma once

// What rules need of a recording, and what becomes of them where it falls short.

#include <chrono>
#include <string>
#include <vector>

#include "replay/summary.hpp"
#include "weir/policy.hpp"

namespace weir::replay {

/// All that the policies count by or have a condition on, each once.
std::vector<std::string> attributes_of(const std::vector<Policy>& policies);

/// Whether without_endings() left it out.
bool is_left_out(const Limit& limit);

/// The policy for a log, which says when requests began but not when or how they ended. Its slots, its breaker and
/// its adapting are left out, and `notes` says so.
Policy without_endings(Policy policy, std::vector<std::string>& notes);

/// Times that are rounded to `grain` put requests at one instant that came apart. Adds a note for each limit that
/// refused some and would have let more through, had they been spread out.
void note_bunching(const std::vector<Policy>& policies, std::chrono::seconds grain, Results& results);

}  // namespace weir::replay
