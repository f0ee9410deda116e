#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace weir::detail {

/// A value that is seldom replaced and that every request reads. Thread-safe.
template <class Value>
class Published {
 public:
  /// One thread's hold on the value, which costs a lock and a shared count only after a change.
  class Hold {
   public:
    /// The result lasts until the next call, which may name another source.
    const Value& latest(const Published& source) {
      if (edition_ != source.edition_) {
        const std::scoped_lock lock(source.mutex_);
        value_ = source.value_;
        edition_ = source.edition_;
      }
      return *value_;
    }

   private:
    std::shared_ptr<const Value> value_;
    std::uint64_t edition_ = 0;
  };

  /// It must be called before the first read.
  void publish(std::shared_ptr<const Value> value) {
    static std::atomic<std::uint64_t> editions = 0;
    const std::scoped_lock lock(mutex_);
    value_.swap(value);  // so that the old one is freed outside the lock
    edition_ = ++editions;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_;
  std::atomic<std::uint64_t> edition_ = 0;
};

}  // namespace weir::detail
