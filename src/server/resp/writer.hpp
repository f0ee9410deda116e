#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "weir/error.hpp"

namespace weir::server::resp {

enum class Version : std::uint8_t { two = 2, three = 3 };

/// An error reply as it is sent, beginning with its code.
class Rejection : public Error {
 public:
  using Error::Error;
};

/// Appends replies to a string. An array or a map is its size, and then its members.
class Writer {
 public:
  Writer(std::string& out, Version version) : out_(&out), version_(version) {}

  Writer& status(std::string_view text);
  Writer& integer(std::int64_t number) { return header(':', number); }
  Writer& text(std::string_view bytes);
  Writer& text_or_null(std::string_view bytes);
  Writer& null();
  Writer& array(std::size_t size) { return header('*', static_cast<std::int64_t>(size)); }
  Writer& map(std::size_t pairs);
  /// Gives it a code, unless it is a Rejection.
  Writer& error(const std::exception& error);

  /// A whole array of them, in one append.
  template <std::size_t Count>
    requires(Count < 10)
  Writer& integers(const std::array<std::int64_t, Count>& numbers) {
    std::array<char, (Count + 1) * longest_header> bytes;
    char* end = put_header(bytes.data(), '*', Count);
    for (const std::int64_t number : numbers) end = put_header(end, ':', number);
    out_->append(bytes.data(), end - bytes.data());
    return *this;
  }

 private:
  static constexpr std::size_t longest_number = 20;
  static constexpr std::size_t longest_header = longest_number + 3;

  static char* put_header(char* at, char type, std::int64_t number) {
    *at++ = type;
    at = std::to_chars(at, at + longest_number, number).ptr;
    *at++ = '\r';
    *at++ = '\n';
    return at;
  }
  Writer& header(char type, std::int64_t number);
  Writer& line(std::string_view start, std::string_view text);

  std::string* out_;
  Version version_;
};

}  // namespace weir::server::resp
