#include "replay/peaks.hpp"

#include <algorithm>

namespace weir::replay {
namespace {

/// The first of 1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30 ... that is enough.
std::int64_t round_number_from(std::int64_t least) {
  for (std::int64_t scale = 1; scale < bounds::max_count; scale *= 10) {
    for (const std::int64_t tenths : {10, 15, 20, 30, 40, 50, 60, 80}) {
      if (scale * tenths / 10 >= least) return scale * tenths / 10;
    }
  }
  return bounds::max_count;
}

}  // namespace

void Peaks::add(KeyHash client, Time at, std::int64_t cost) {
  first_ = std::min(first_, at);
  last_ = at;
  Client* windows = clients_.follow(client);
  if (windows == nullptr) return;
  for (std::size_t i = 0; i < periods.size(); ++i) {
    Window& window = (*windows)[i];
    const std::int64_t number = at.time_since_epoch() / std::chrono::seconds{periods[i]};
    window.used = std::min((window.number == number ? window.used : 0) + cost, bounds::max_count);
    window.number = number;
    window.peak = std::max(window.peak, window.used);
  }
}

Proposal Peaks::proposal_for(std::size_t period) const {
  std::vector<std::int64_t> peaks;
  clients_.followed().for_each(
      [&](KeyHash /*key*/, const Client& client) { peaks.push_back(client[period].peak); });
  const std::int64_t outliers = clients() < clients_to_tell_outliers ? 0 : (clients() + 99) / 100;
  const auto usual = peaks.end() - 1 - outliers;
  std::ranges::nth_element(peaks, usual);
  return {round_number_from(((3 * *usual) + 1) / 2), std::chrono::seconds{periods[period]}, *usual,
          std::ranges::count_if(peaks, [&](std::int64_t peak) { return peak <= *usual; })};
}

std::vector<Proposal> Peaks::proposals() const {
  std::vector<Proposal> proposals;
  for (std::size_t i = 0; i < periods.size() && !empty(); ++i) {
    const std::chrono::seconds period{periods[i]};
    if (i > 0 && last_ - first_ < period) break;  // the recording cannot tell what is usual over so long
    const Proposal next = proposal_for(i);
    if (!proposals.empty()) {
      const Proposal shorter = proposals.back();
      if (next.count >= shorter.count * (period / shorter.period)) continue;
      if (next.count <= shorter.count) proposals.pop_back();
    }
    proposals.push_back(next);
  }
  return proposals;
}

}  // namespace weir::replay
