#include "server/shortage.hpp"

#include <sys/eventfd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <utility>

#include "server/log.hpp"
#include "system/descriptor.hpp"

namespace weir::server {
namespace {

// Small enough to stay in the heap once it is freed, where the store's mappings cannot take it. Most of a piece is
// never touched, and so takes no RAM.
constexpr std::size_t piece_bytes = 64 * 1024;
constexpr std::chrono::milliseconds nap{10};

constinit std::mutex pieces_mutex;
constinit std::array<void*, 128> pieces{};
constinit std::size_t pieces_left = 0;
constinit thread_local int withholders = 0;
constinit thread_local int impatience = 0;

}  // namespace

MemoryReserve::MemoryReserve() {
  refill();
  std::set_new_handler(hand_out);
}

MemoryReserve::~MemoryReserve() {
  std::set_new_handler(nullptr);
  while (pieces_left > 0) std::free(pieces[--pieces_left]);
}

void MemoryReserve::hand_out() {
  if (withholders > 0) throw std::bad_alloc();
  if (const std::lock_guard lock(pieces_mutex); pieces_left > 0) {
    std::free(pieces[--pieces_left]);
    if (pieces_left < pieces.size() / 2) low = true;
    return;
  }
  if (impatience > 0) throw std::bad_alloc();
  std::this_thread::sleep_for(nap);
}

void MemoryReserve::refill() {
  if (low && !std::exchange(reported_, true)) {
    log::write({"memory_short", log::Level::error, 10},
               "out of memory, so new connections and large requests are refused");
  }
  {
    const std::lock_guard lock(pieces_mutex);
    while (pieces_left < pieces.size() && (pieces[pieces_left] = std::malloc(piece_bytes)) != nullptr)
      ++pieces_left;
    low = pieces_left < pieces.size() / 2;
  }
  if (!low && std::exchange(reported_, false))
    log::write({"memory_back", log::Level::info, 10}, "there is memory again");
}

MemoryReserve::Impatient::Impatient() { ++impatience; }
MemoryReserve::Impatient::~Impatient() { --impatience; }

MemoryReserve::Withheld::Withheld() { ++withholders; }
MemoryReserve::Withheld::~Withheld() { --withholders; }

bool out_of_descriptors() { return detail::Descriptor(eventfd(0, EFD_CLOEXEC)).get() < 0; }

const char* cause_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

void log_failure(std::string_view of_what, const std::exception& error) noexcept {
  try {
    log::write({"failed", log::Level::error, 10}, std::string(of_what) + " failed: " + cause_of(error));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the reserve tells of it, once it can
  }
}

}  // namespace weir::server
