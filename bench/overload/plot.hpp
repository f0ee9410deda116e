#pragma once

#include <ostream>
#include <span>
#include <string>

#include "overload/simulation.hpp"

namespace weir::overload {

struct Contender {
  std::string name;
  std::string colour;
  Run run;
};

/// An SVG of goodput, p99 and the limit over time, scaled for headline().
void plot(std::ostream& out, const Scenario& scenario, std::span<const Contender> contenders);

}  // namespace weir::overload
