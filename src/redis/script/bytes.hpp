#pragma once

// The script's packed binary, as Lua's `struct` reads and writes it with "<".

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "weir/error.hpp"

namespace weir::redis {

static_assert(std::endian::native == std::endian::little);

class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(out) {}

  /// The low `Width` bytes.
  template <std::size_t Width, class Integer>
  ByteWriter& integer(Integer value) {
    const auto bits = static_cast<std::uint64_t>(value);
    return raw({reinterpret_cast<const char*>(&bits), Width});
  }
  template <class Integer>
  ByteWriter& byte(Integer value) {
    out_.push_back(static_cast<char>(value));
    return *this;
  }
  /// Each as a double, which is Lua's only kind of number.
  template <class... Numbers>
  ByteWriter& numbers(Numbers... values) {
    const double all[] = {static_cast<double>(values)...};  // NOLINT(modernize-avoid-c-arrays)
    return raw({reinterpret_cast<const char*>(all), sizeof all});
  }
  ByteWriter& text(std::string_view value) { return integer<4>(value.size()).raw(value); }
  ByteWriter& raw(std::string_view value) {
    out_.append(value);
    return *this;
  }

 private:
  std::string& out_;
};

/// Throws StoreDown at anything that weir cannot have written.
class ByteReader {
 public:
  explicit ByteReader(std::string_view in) : in_(in) {}

  [[noreturn]] static void fail() { throw StoreDown("Redis holds or answers something that weir did not write"); }

  [[nodiscard]] bool at_end() const { return in_.empty(); }
  [[nodiscard]] std::uint8_t next_byte() const { return ByteReader(in_).byte(); }

  template <std::size_t Width>
  std::int64_t integer() {
    std::int64_t value = 0;
    raw(Width).copy(reinterpret_cast<char*>(&value), Width);
    return value;
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(raw(1)[0]); }
  double fraction() { return std::bit_cast<double>(integer<8>()); }
  std::int64_t number() {
    const double value = fraction();
    if (std::isnan(value) || std::abs(value) >= 0x1p62) fail();
    return static_cast<std::int64_t>(value);
  }
  std::string_view text() { return raw(integer<4>()); }
  std::string_view short_text() { return raw(byte()); }
  std::string_view rest() { return raw(in_.size()); }
  std::string_view raw(std::size_t size) {
    if (size > in_.size()) fail();
    const std::string_view taken = in_.substr(0, size);
    in_.remove_prefix(size);
    return taken;
  }

 private:
  std::string_view in_;
};

}  // namespace weir::redis
