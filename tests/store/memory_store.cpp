#include "store/suite.hpp"

namespace weir::testing {
namespace {

Store make_memory_store(ManualClock& clock) { return MemoryStore({.clock = &clock}); }

}  // namespace

INSTANTIATE_TEST_SUITE_P(Stores, AnyStore, ::testing::Values(StoreUnderTest{"memory", make_memory_store}));

}  // namespace weir::testing
