#include "server/grpc/budgets.hpp"

#include <algorithm>
#include <atomic>

#include "server/allowance.hpp"

namespace weir::server::grpc {
namespace {

std::atomic<std::size_t> pool_in_use = 0;

std::size_t from_pool(std::size_t used) { return used - std::min(used, MemoryBudget::own_bytes); }

}  // namespace

bool MemoryBudget::take(std::size_t bytes) {
  if (used_ + bytes > most_bytes) return false;
  const std::size_t drawn = from_pool(used_ + bytes) - from_pool(used_);
  if (drawn > 0 && pool_in_use.fetch_add(drawn) + drawn > Allowance::shared_bytes) {
    pool_in_use -= drawn;
    return false;
  }
  used_ += bytes;
  return true;
}

void MemoryBudget::give_back(std::size_t bytes) {
  if (const std::size_t drawn = from_pool(used_) - from_pool(used_ - bytes); drawn > 0) pool_in_use -= drawn;
  used_ -= bytes;
}

void FrameBudget::earn_until(Instant now) {
  const std::int64_t earned = (now - earned_until_) / time_to_earn_one;
  earned_until_ += earned * time_to_earn_one;
  left_ = std::min(left_ + earned, most);
}

void FrameBudget::earn_for_call() { left_ = std::min(left_ + earned_by_call, most); }

}  // namespace weir::server::grpc
