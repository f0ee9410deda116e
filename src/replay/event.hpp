#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "weir/clock.hpp"
#include "weir/error.hpp"

namespace weir::replay {

/// A recording that cannot serve at all, as opposed to one with bad lines.
class Unusable : public Error {
 public:
  using Error::Error;
};

/// One line of a recording. It views its text.
struct Event {
  enum class Kind : std::uint8_t {
    row,        ///< a request in a log or a table; the parts are the columns that were asked for
    operation,  ///< one of weir's events; three parts for each field: its word's number, its member and its value
    broken      ///< the one part is why it cannot be run
  };

  Kind kind = Kind::broken;
  std::int64_t line = 0;
  Time at{};
  std::span<const std::string_view> parts{};
};

/// Events end to end in one buffer, since millions may wait to be put in order.
class PackedEvents {
 public:
  static constexpr std::size_t max_parts = UINT16_MAX;

  /// Returns how many bytes it takes.
  [[gnu::always_inline]] std::size_t add(const Event& event) {
    std::size_t size = sizeof(Header);
    for (const std::string_view part : event.parts) size += sizeof(Length) + part.size();
    char* next = extend(size);
    __builtin_prefetch(next + size + 64, 1);  // too many buffers are filled at once for the processor to foresee it
    const Header header{event.at, static_cast<std::uint64_t>(event.line) << 18U | event.parts.size() << 2U |
                                      static_cast<std::uint64_t>(event.kind)};
    next = put(next, &header, sizeof header);
    for (const std::string_view part : event.parts) {
      const auto length = static_cast<Length>(part.size());
      next = put(next, &length, sizeof length);
      next = put_text(next, part);
    }
    return size;
  }

  /// The event at `offset`, which then moves on to the next. Its parts are kept in `parts`.
  Event read(std::size_t& offset, std::vector<std::string_view>& parts) const {
    const char* next = room_.data() + offset;
    Header header{};
    std::memcpy(&header, next, sizeof header);
    next += sizeof header;
    parts.resize(header.rest >> 2U & max_parts);
    for (std::string_view& part : parts) {
      Length length = 0;
      std::memcpy(&length, next, sizeof length);
      part = {next + sizeof length, length};
      next += sizeof length + length;
    }
    offset = next - room_.data();
    return {static_cast<Event::Kind>(header.rest & 3U), static_cast<std::int64_t>(header.rest >> 18U), header.at,
            parts};
  }

  /// Room for `size` more bytes, which the caller fills with whole events.
  char* extend(std::size_t size) {
    if (room_.size() - used_ < size) room_.resize(used_ + (used_ / 2) + size);
    used_ += size;
    return room_.data() + used_ - size;
  }
  void clear() { used_ = 0; }

  [[nodiscard]] std::string_view bytes() const { return {room_.data(), used_}; }
  [[nodiscard]] std::size_t size() const { return used_; }
  [[nodiscard]] std::size_t capacity() const { return room_.capacity(); }

 private:
  using Length = std::uint32_t;
  struct Header {
    Time at;
    std::uint64_t rest;  ///< the line, the number of parts and the kind
  };

  static char* put(char* to, const void* from, std::size_t size) {
    return static_cast<char*>(std::memcpy(to, from, size)) + size;
  }

  /// Two overlapping words cover most addresses, and a call to memcpy would cost more.
  static char* put_text(char* to, std::string_view text) {
    constexpr std::size_t word = 8;
    if (text.size() < word || text.size() > 2 * word) return text.empty() ? to : put(to, text.data(), text.size());
    put(to, text.data(), word);
    return put(to + text.size() - word, text.data() + text.size() - word, word);
  }

  std::vector<char> room_;
  std::size_t used_ = 0;
};

}  // namespace weir::replay
