#pragma once

#include <utility>

namespace weir::detail {

/// This thread's own `Value`, freed when the thread ends. Unlike a plain thread_local it costs no guard, and it
/// still works in a destructor that runs later than that.
template <class Value>
class ThreadCache {
 public:
  static Value& get() { return value_ != nullptr ? *value_ : create(); }

 private:
  struct Cleaner {
    ~Cleaner() { delete std::exchange(value_, nullptr); }
  };

  [[gnu::noinline]] static Value& create() {
    static thread_local const Cleaner cleaner;
    value_ = new Value();
    return *value_;
  }

  static inline constinit thread_local Value* value_ = nullptr;
};

}  // namespace weir::detail
