#include "keys.hpp"

#include <cmath>
#include <random>

namespace weir::bench {

Key::Key(std::size_t index) {
  for (std::size_t place = length; bytes_[place - 1] != ':'; --place, index /= 10) {
    bytes_[place - 1] = static_cast<char>('0' + index % 10);
  }
}

KeyStream::KeyStream(std::size_t keys, Order order) : keys_(keys) {
  std::mt19937_64 random;
  // With an even logarithm, a key is as likely as one over its rank.
  std::uniform_real_distribution<double> logarithm(0, std::log(static_cast<double>(keys + 1)));
  const auto index_at = [&](std::size_t number) -> std::size_t {
    if (order == Order::zipf) return static_cast<std::size_t>(std::exp(logarithm(random))) - 1;
    return order == Order::random ? random() : number;
  };
  bytes_.reserve(cycle * Key::length);
  for (std::size_t number = 0; number < cycle; ++number) bytes_ += Key(index_at(number) % keys).text();
}

}  // namespace weir::bench
