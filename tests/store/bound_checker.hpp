#pragma once

#include <vector>

#include "store/scenario.hpp"

namespace weir::testing {

struct Admission {
  Duration at;
  std::int64_t cost;
  Duration went;   ///< after its delay
  Duration ended;  ///< when its slot was released or its lease ran out
};

/// Whether one key's admissions, in order of time, keep the algorithm's promise. It looks at every stretch of the
/// history, and shares nothing with the kernels or the model.
bool within_bound(const Algorithm& algorithm, const std::vector<Admission>& history);

/// Whether calls leave a leaky bucket no faster than its rate, to the clock's microsecond.
bool evenly_spaced(const Algorithm& algorithm, const std::vector<Admission>& history);

}  // namespace weir::testing
