#include "algorithms/slots.hpp"

namespace weir::detail {

bool Slots::give_back(State& state, Moment at, Micros end) {
  if (end == never) {
    if (state.pinned == 0) return false;
    --state.pinned;
    return true;
  }
  Ring& leases = state.leases;
  const std::size_t own = leases.first_after(end - 1);
  if (end <= at.now || own == leases.size() || leases[own].time != end || leases[own].value == 0) return false;
  --leases[own].value;
  --leases.note();
  tidy(leases, at.now);
  return true;
}

std::int64_t Slots::leased(Ring leases, Micros now) {
  std::uint64_t count = leases.note();
  for (std::size_t index = 0; index < leases.size() && leases[index].time <= now; ++index) {
    count -= leases[index].value;
  }
  return static_cast<std::int64_t>(count);
}

Micros Slots::until_next_lease_ends(Ring leases, Micros now) {
  const std::size_t next = leases.first_after(now);
  return next == leases.size() ? never : leases[next].time - now;
}

void Slots::lease(Ring& leases, Micros end) {
  const bool latest = leases.empty() || leases.back().time < end;
  const std::size_t place = latest ? leases.size() : leases.first_after(end - 1);
  if (!latest && leases[place].time == end) {
    ++leases[place].value;
  } else {
    leases.insert(place, {end, 1});
  }
  ++leases.note();
}

void Slots::tidy(Ring& leases, Micros now) {
  std::size_t gone = 0;
  for (; gone < leases.size() && (leases[gone].time <= now || leases[gone].value == 0); ++gone) {
    leases.note() -= leases[gone].value;
  }
  leases.drop_front(gone);
  // Emptied entries behind a long holder are squeezed out once they are the majority.
  if (leases.size() <= 2 * leases.note() + 4) return;
  std::size_t kept = 0;
  for (std::size_t index = 0; index < leases.size(); ++index) {
    if (leases[index].value > 0) leases[kept++] = leases[index];
  }
  leases.keep_first(kept);
}

}  // namespace weir::detail
