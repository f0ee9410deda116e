#pragma once

#include "rules/field.hpp"
#include "weir/policy.hpp"

namespace weir::rules {

/// One entry of `policies`, validated. Throws Fault.
Policy read_policy(const Field& field);

}  // namespace weir::rules
