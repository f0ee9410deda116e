#include "algorithms/grid.hpp"

#include <chrono>

namespace weir::detail {
namespace {

namespace chrono = std::chrono;

template <class Length>
Length next_multiple(Length value, Length step) {
  const Length past = value % step;
  return value - past + (past < Length::zero() ? Length::zero() : step);
}

}  // namespace

Micros Grid::first_boundary_after(Moment at) const {
  const Time wall{Duration{at.now + at.skew}};
  const Time end = zone_ ? next_zoned_boundary(wall) : next_boundary(wall);
  return end.time_since_epoch().count() - at.skew;
}

Time Grid::next_boundary(Time local) const {
  if (period_.unit() == Period::Unit::month) {
    constexpr chrono::year_month epoch = chrono::year{1970} / chrono::January;
    const chrono::year_month_day date{chrono::floor<chrono::days>(local)};
    const auto step = chrono::round<chrono::months>(period_.length());
    return chrono::sys_days{(epoch + next_multiple(date.year() / date.month() - epoch, step)) / 1};
  }
  constexpr Time first_monday{chrono::days{4}};
  const Time origin = period_.unit() == Period::Unit::week ? first_monday : Time{};
  return origin + next_multiple(local - origin, period_.length());
}

Time Grid::next_zoned_boundary(Time wall) const {
  const auto offset_at = [&](Time time) { return zone_->offset_at(chrono::floor<chrono::seconds>(time)); };
  const auto offset = offset_at(wall);
  const Time local_end = next_boundary(wall + offset);

  Time end = local_end - offset;
  if (period_.unit() == Period::Unit::month || period_.length() % chrono::days{1} == Duration::zero()) {
    end = zone_->start_of(chrono::local_days{chrono::floor<chrono::days>(local_end).time_since_epoch()});
  } else if (const auto later = offset_at(end);
             chrono::abs(later - offset) < period_.length() && offset_at(local_end - later) == later) {
    end = local_end - later;  // the clocks change inside this window
  }
  return end > wall ? end : local_end - offset;
}

}  // namespace weir::detail
