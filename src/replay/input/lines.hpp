#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/input/bytes.hpp"
#include "text/words.hpp"

namespace weir::replay {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;

/// Cuts text into lines that end in LF or CRLF, or else all in CR, without copying them.
class Lines {
 public:
  explicit Lines(Bytes text) : source_(std::move(text)) {}

  /// Moves to the next line. False at the end.
  bool next() {
    number_ += 1 + std::exchange(joined_, 0);
    begin_ = after_;
    too_long_ = false;
    if (end_line_after(begin_) || read_line()) return true;
    joined_ = -1;  // so that the number stays, however often this is called
    return false;
  }
  /// Any line may have one, where files were joined.
  void drop_byte_order_mark() {
    if (text().starts_with(detail::byte_order_mark)) begin_ += detail::byte_order_mark.size();
  }
  /// Takes in the following line too. False if there is none, or if they would be too long together.
  bool join_next();
  /// Gives back the lines that were joined, to be read again.
  void unjoin();

  /// It lasts until the next move.
  [[nodiscard]] std::string_view text() const {
    const std::size_t size = end_ - begin_;
    return {&buffer_[begin_], size > 0 && buffer_[end_ - 1] == '\r' ? size - 1 : size};
  }
  [[nodiscard]] std::int64_t number() const { return number_; }
  [[nodiscard]] bool too_long() const { return too_long_ || end_ - begin_ > max_line_bytes; }
  /// Why the text ended early, if it did.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  /// Small enough to stay in the processor's cache until it is parsed.
  static constexpr std::size_t read_size = std::size_t{1} << 15U;

  bool end_line_after(std::size_t from) {
    const void* found = std::memchr(&buffer_[from], ending_, filled_ - from);
    if (found == nullptr) return false;
    end_ = static_cast<const char*>(found) - buffer_.data();
    after_ = end_ + 1;
    return true;
  }
  bool read_line();
  bool read_more();
  bool end_at_last_byte();

  Bytes source_;
  std::vector<char> buffer_ = std::vector<char>(2 * read_size);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t after_ = 0;
  std::size_t filled_ = 0;
  char ending_ = '\n';
  std::int64_t number_ = 0;
  std::int64_t joined_ = 0;
  bool too_long_ = false;
  bool drained_ = false;
  std::string damage_;
};

}  // namespace weir::replay
