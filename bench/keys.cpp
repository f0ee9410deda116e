#include "keys.hpp"

#include <random>

namespace weir::bench {

Key::Key(std::size_t index) {
  for (std::size_t place = length; bytes_[place - 1] != ':'; --place, index /= 10) {
    bytes_[place - 1] = static_cast<char>('0' + index % 10);
  }
}

KeyStream::KeyStream(std::size_t keys, Order order) : keys_(keys) {
  std::mt19937_64 random;
  bytes_.reserve(cycle * Key::length);
  for (std::size_t number = 0; number < cycle; ++number) {
    bytes_ += Key((order == Order::random ? random() : number) % keys).text();
  }
}

}  // namespace weir::bench
