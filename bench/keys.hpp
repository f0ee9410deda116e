#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace weir::bench {

/// "user:" and seven digits: one text for each index below ten million.
class Key {
 public:
  static constexpr std::size_t length = 12;

  explicit Key(std::size_t index);
  [[nodiscard]] std::string_view text() const { return {bytes_.data(), length}; }

 private:
  std::array<char, length> bytes_{'u', 's', 'e', 'r', ':'};
};

/// An endless run of keys. They lie back to back, so that fetching the next is no cache miss.
class KeyStream {
 public:
  enum class Order { random, in_turn, zipf };

  KeyStream(std::size_t keys, Order order);
  [[nodiscard]] std::size_t keys() const { return keys_; }
  std::string_view operator[](std::size_t number) const {
    return {bytes_.data() + number % cycle * Key::length, Key::length};
  }

 private:
  static constexpr std::size_t cycle = std::size_t{1} << 22U;
  std::size_t keys_;
  std::string bytes_;
};

}  // namespace weir::bench
