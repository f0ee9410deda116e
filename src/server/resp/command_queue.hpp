#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/allowance.hpp"
#include "server/resp/parser.hpp"

namespace weir::server::resp {

/// Copies of commands that are to run later: those between MULTI and EXEC, or one that awaits its turn.
class CommandQueue {
 public:
  static constexpr std::size_t max_commands = 10'000;
  static constexpr std::size_t max_bytes = 2 * usual_limits.bytes;

  /// Throws Rejection, and must then be cleared.
  void push(Words words);
  /// They last until the queue changes.
  Words front();
  /// Call it after front().
  void pop();
  void clear();

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void put(std::size_t number);
  std::size_t take(std::size_t& at) const;

  std::string packed_;  ///< for each command its count of words, and for each word its size and its bytes
  Allowance allowance_;
  std::size_t size_ = 0;
  std::size_t front_ = 0;
  std::size_t after_front_ = 0;
  std::vector<std::string_view> words_;
};

}  // namespace weir::server::resp
