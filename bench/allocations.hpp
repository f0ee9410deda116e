#pragma once

#include <cstddef>

namespace weir::bench {

/// How many times this thread has called operator new.
std::size_t allocations();

}  // namespace weir::bench
