#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>

namespace weir::detail {

[[noreturn]] void throw_too_many(std::size_t capacity);

/// A short list that never allocates, and costs nothing for the room that it does not use.
template <class T, std::size_t Capacity>
class InlineList {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  InlineList() {}  // NOLINT(modernize-use-equals-default): a defaulted one would zero the room
  InlineList(std::initializer_list<T> items) { append(items); }
  InlineList(const InlineList& other) { append(other); }
  InlineList& operator=(const InlineList& other) {
    if (this != &other) {
      clear();
      append(other);
    }
    return *this;
  }
  ~InlineList() = default;

  /// Throws TooLarge when the list is full.
  template <class... Fields>
  [[gnu::always_inline]] T& emplace_back(Fields&&... fields) {
    if (size_ == Capacity) throw_too_many(Capacity);
    return *::new (static_cast<void*>(items_ + size_++)) T{std::forward<Fields>(fields)...};
  }
  void push_back(const T& item) { emplace_back(item); }
  void clear() { size_ = 0; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  [[nodiscard]] T* begin() { return items_; }
  [[nodiscard]] T* end() { return items_ + size_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }

 private:
  template <class Items>
  void append(const Items& items) {
    for (const T& item : items) push_back(item);
  }

  std::size_t size_ = 0;
  union {
    T items_[Capacity];  // NOLINT(modernize-avoid-c-arrays): constructed one by one
  };
};

}  // namespace weir::detail
