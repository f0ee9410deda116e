#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <utility>
#include <vector>

#include "store/timeline.hpp"

namespace weir::testing {

struct StoreUnderTest {
  const char* name;
  MakeStore make;
  bool remote = false;  ///< each call is a round trip, so it gets fewer random timelines

  friend std::ostream& operator<<(std::ostream& out, const StoreUnderTest& store) { return out << store.name; }
};

class AnyStore : public ::testing::TestWithParam<StoreUnderTest> {
 protected:
  static Timeline timeline_of(Policy policy) { return {GetParam().make, std::move(policy)}; }
  static Timeline timeline(std::vector<Limit> limits) { return timeline_of({"p", std::move(limits)}); }
  /// With one limit, named "a".
  static Timeline timeline(const Algorithm& algorithm) { return timeline({Limit{"a", algorithm}}); }
};

}  // namespace weir::testing
