#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace weir::wire {

/// Gathers the many short pieces of an answer, so that the string grows only once for them. Call flush() last.
class Pen {
 public:
  explicit Pen(std::string& out) : out_(&out) {}
  Pen(const Pen&) = delete;
  Pen& operator=(const Pen&) = delete;

  [[gnu::always_inline]] Pen& text(std::string_view piece) {
    if (piece.size() > room_.size() - used_) {
      flush_with(piece);
    } else if (!piece.empty()) {
      std::memcpy(room_.data() + used_, piece.data(), piece.size());
      used_ += piece.size();
    }
    return *this;
  }

  Pen& number(std::int64_t value) {
    if (room_.size() - used_ < longest_number) flush();
    char* const start = room_.data() + used_;
    used_ += std::to_chars(start, start + longest_number, value).ptr - start;
    return *this;
  }

  /// Gives the string, which then holds all that has been written. The pen may be used again.
  std::string& flush() {
    out_->append(room_.data(), used_);
    used_ = 0;
    return *out_;
  }

 private:
  static constexpr std::size_t longest_number = 20;

  [[gnu::noinline]] void flush_with(std::string_view piece) { flush() += piece; }

  std::string* out_;
  std::size_t used_ = 0;
  std::array<char, 512> room_;
};

}  // namespace weir::wire
