#include "engine/onlooker.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>

namespace weir::detail {
namespace {

constexpr std::uint64_t samples_a_second = 1000;  // for each thread
constexpr std::uint64_t longest_stride = 1024;

struct Sampling {
  std::chrono::steady_clock::time_point second_began{};
  std::uint64_t requests = 0;  ///< in that second
  std::uint64_t stride = 1;
  std::uint64_t gap = 1;  ///< that ends with the next sample
  std::uint64_t random = 0x9E37'79B9'7F4A'7C15;
};

constinit thread_local Sampling sampling;

}  // namespace

/// Gaps are random, so that no order of keys can hide one.
std::uint64_t Onlooker::draw_again() {
  const std::uint64_t weight = sampling.gap;
  const auto now = std::chrono::steady_clock::now();
  sampling.requests += weight;
  const auto seconds = static_cast<std::uint64_t>((now - sampling.second_began) / std::chrono::seconds{1});
  if (seconds > 0) {
    sampling.stride = std::exchange(sampling.requests, 0) / seconds / samples_a_second;
    sampling.second_began = now;
  }
  const std::uint64_t needed = std::max(sampling.stride, sampling.requests / samples_a_second);
  sampling.stride = std::clamp<std::uint64_t>(needed, 1, longest_stride);
  sampling.random = sampling.random * 6'364'136'223'846'793'005 + 1;
  sampling.gap = 1 + (sampling.random >> 33U) % (2 * sampling.stride - 1);
  countdown = static_cast<std::int64_t>(sampling.gap);
  return weight;
}

void Onlooker::show(const Request& request, const Decision& decision, std::uint64_t weight) {
  const std::shared_lock lock(mutex_);
  if (watch_) watch_(request, decision, weight);
}

void Onlooker::dismiss() {
  const std::lock_guard lock(mutex_);
  watch_ = nullptr;
}

}  // namespace weir::detail
