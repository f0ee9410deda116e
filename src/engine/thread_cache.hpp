#pragma once

#include <utility>

namespace weir::detail {

/// This thread's own `Value`, freed when the thread ends. Unlike a plain thread_local it costs no guard, and it
/// still works in a destructor that runs later than that.
template <class Value>
class ThreadCache {
 public:
  static Value& get() { return instance != nullptr ? *instance : create(); }

 private:
  struct Cleaner {
    ~Cleaner() { delete std::exchange(instance, nullptr); }
  };

  [[gnu::noinline]] static Value& create() {
    static thread_local const Cleaner cleaner;
    instance = new Value();
    return *instance;
  }

  static inline constinit thread_local Value* instance = nullptr;
};

}  // namespace weir::detail
