#include "memory/slot_register.hpp"

#include <algorithm>
#include <cstddef>

namespace weir::detail {
namespace {

constexpr std::size_t longest_run = 64;

}  // namespace

bool SlotRegister::add(Fingerprint key, std::uint32_t rule) {
  std::vector<Entry>& run = run_for(key)->second;
  if (std::ranges::find(run, key, &Entry::key) != run.end()) return false;
  run.push_back({key, rule});
  if (run.size() < longest_run) return true;
  const auto middle = run.begin() + longest_run / 2;
  std::ranges::nth_element(run, middle, {}, &Entry::key);
  runs_.try_emplace(middle->key, middle, run.end());
  run.erase(middle, run.end());
  return true;
}

bool SlotRegister::remove(Fingerprint key) {
  const auto place = run_for(key);
  std::vector<Entry>& run = place->second;
  const auto entry = std::ranges::find(run, key, &Entry::key);
  if (entry == run.end()) return false;
  *entry = run.back();
  run.pop_back();
  if (run.size() < run.capacity() / 8) run.shrink_to_fit();
  if (run.empty() && place != runs_.begin()) runs_.erase(place);
  return true;
}

SlotRegister::Run SlotRegister::run_from(Fingerprint from) const {
  const auto run = runs_.lower_bound(from);
  if (run == runs_.end()) return {};
  const auto next = std::next(run);
  return {run->second, next == runs_.end() ? std::nullopt : std::optional(next->first)};
}

}  // namespace weir::detail
