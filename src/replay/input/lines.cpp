#include "replay/input/lines.hpp"

#include <algorithm>

namespace weir::replay {

bool Lines::read_line() {
  while (true) {
    if (filled_ - begin_ > max_line_bytes) {
      too_long_ = true;
      filled_ = begin_;
    }
    const std::size_t searched = filled_ - begin_;
    if (!read_more()) return (too_long_ || filled_ > begin_) && end_at_last_byte();
    if (end_line_after(searched)) return true;
    if (number_ == 1 && std::memchr(buffer_.data(), '\r', filled_ - 1) != nullptr) {
      ending_ = '\r';
      return end_line_after(0);
    }
  }
}

/// The last line needs no ending, but one that damage cut short is not a line.
bool Lines::end_at_last_byte() {
  if (!damage_.empty()) return false;
  end_ = after_ = filled_;
  return true;
}

/// Moves the present line to the front, and reads behind it.
bool Lines::read_more() {
  if (drained_) return false;
  if (begin_ > 0) std::memmove(buffer_.data(), &buffer_[begin_], filled_ - begin_);
  filled_ -= begin_;
  end_ -= std::min(end_, begin_);
  after_ -= begin_;
  begin_ = 0;
  if (buffer_.size() <= filled_ + read_size) buffer_.resize(2 * buffer_.size());
  std::size_t added = 0;
  try {
    added = source_({&buffer_[filled_], read_size});
  } catch (const Damaged& error) {
    damage_ = error.what();
  }
  filled_ += added;
  drained_ = added == 0;
  return !drained_;
}

bool Lines::join_next() {
  while (!end_line_after(after_)) {
    if (filled_ - begin_ > max_line_bytes) return false;
    if (read_more()) continue;
    if (after_ == filled_ || !end_at_last_byte()) return false;
    break;
  }
  ++joined_;
  return !too_long();
}

void Lines::unjoin() {
  if (std::exchange(joined_, 0) > 0) end_line_after(begin_);
}

}  // namespace weir::replay
