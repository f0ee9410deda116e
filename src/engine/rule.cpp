#include "engine/rule.hpp"

#include <utility>

namespace weir::detail {

Rule::Rule(RuleSpec from, std::uint32_t number)
    : kernel(make_kernel(from.algorithm, from.keep)),
      size(from.algorithm.size()),
      id(number),
      lease(from.algorithm.options().lease.value_or(Duration{default_lease}).count()),
      info{from.limit, from.algorithm.kind(), from.algorithm.count(),
           from.algorithm.period().unit() == Period::Unit::month ? Duration::zero()
                                                                 : from.algorithm.period().length()},
      spec(std::move(from)) {}

}  // namespace weir::detail
