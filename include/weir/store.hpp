#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <utility>

#include "weir/clock.hpp"

namespace weir {

namespace detail {
class Backend;
class MemoryBackend;
}  // namespace detail

/// Holds the counts and owns the clock. Copies refer to the same store, which serves one engine at a time.
class Store {
 public:
  explicit Store(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}
  [[nodiscard]] detail::Backend& backend() const { return *backend_; }

 private:
  std::shared_ptr<detail::Backend> backend_;
};

struct MemoryOptions {
  /// At either cap, what would need more room is refused as `overload`. Nothing in use is dropped.
  std::size_t max_keys = 10'000'000;
  std::size_t max_bytes = std::size_t{1} << 30U;
  ManualClock* clock = nullptr;  ///< null for real time
};

struct MemoryStats {
  std::size_t keys = 0;  ///< tickets, pauses and remembered ids too
  std::size_t bytes = 0;
  std::uint64_t refused_full = 0;  ///< calls turned away at a cap
};

/// A store in this process. Thread-safe.
class MemoryStore : public Store {
 public:
  explicit MemoryStore(const MemoryOptions& options = {});

  /// Reads what save() wrote. Time has passed since as the wall clock says, and never backwards.
  /// Everything is loaded, even past the caps. Throws DamagedSnapshot or NewerSnapshot.
  static MemoryStore load(std::istream& snapshot, const MemoryOptions& options = {});
  /// Decisions go on meanwhile. Slots that Permit objects hold are left out: they end with the process.
  void save(std::ostream& snapshot) const;
  /// Whether anything was charged, freed or reconfigured since the last save() began, or since load().
  [[nodiscard]] bool changed() const;

  /// Reclaims every idle key now, a page at a time. Ordinary calls do so bit by bit, so this is needed only
  /// to give memory back while there is no traffic.
  void sweep() const;
  [[nodiscard]] MemoryStats stats() const;

 private:
  struct Loaded {};
  MemoryStore(Loaded /*tag*/, std::shared_ptr<detail::Backend> backend) : Store(std::move(backend)) {}
  [[nodiscard]] detail::MemoryBackend& memory() const;
};

}  // namespace weir
