#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>

// A snapshot is "weirsnap" and then blocks: a 32-bit length, that many bytes, and their XXH3 seeded with the one
// before. The first block is the format version alone. Numbers are little-endian. No byte is used unchecked.

namespace weir::detail {

static_assert(std::endian::native == std::endian::little);

class BlockWriter {
 public:
  BlockWriter(std::ostream& out, std::uint32_t version);

  template <class Number>
    requires std::is_scalar_v<Number>
  void put(Number number) {
    block_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void put_text(std::string_view text) {
    put(static_cast<std::uint32_t>(text.size()));
    block_ += text;
  }

  /// Writes what has gathered, if that is enough to be worth it.
  void flush_if_large();
  void flush();

 private:
  std::ostream& out_;
  std::string block_;
  std::uint64_t checksum_ = 0;
};

/// Each call throws DamagedSnapshot where the bytes are not as they were written.
class BlockReader {
 public:
  explicit BlockReader(std::istream& in);
  [[nodiscard]] std::uint32_t version() const { return version_; }

  template <class Number>
    requires std::is_scalar_v<Number>
  Number get() {
    Number number;
    take(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }
  std::string get_text();
  void expect_end();

 private:
  void take(char* bytes, std::size_t count);
  void read_block();

  std::istream& in_;
  std::string block_;
  std::size_t used_ = 0;
  std::uint64_t checksum_ = 0;
  std::uint32_t version_ = 0;
};

/// Throws DamagedSnapshot unless `holds`.
void require_intact(bool holds, const char* otherwise);

}  // namespace weir::detail
