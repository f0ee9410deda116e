#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/allowance.hpp"
#include "weir/error.hpp"

namespace weir::server::resp {

/// A command's name, and then its arguments.
using Words = std::span<const std::string_view>;

/// Input after which the start of the next command cannot be found.
class ProtocolError : public Error {
 public:
  using Error::Error;
};

/// The most that one command may be.
struct Limits {
  std::size_t words;
  std::size_t bytes;  ///< as sent
  std::string_view when;
};

inline constexpr Limits usual_limits{1024, 1024 * 1024, ""};
inline constexpr Limits limits_before_auth{10, 16 * 1024, " before AUTH"};

/// Reads commands one after another: arrays of bulk strings, or lines of words. It copies only a command that comes
/// in pieces, carries on where it stopped, and reserves nothing on the word of a length.
class Parser {
 public:
  /// Returns how many bytes it took, which is all of them unless a command is done. Throws ProtocolError.
  std::size_t put(std::string_view input, const Limits& limits);
  [[nodiscard]] bool done() const { return done_; }
  /// They may view the last input. A blank line or an empty array has none.
  [[nodiscard]] Words words() const { return words_; }
  /// Gets ready for the next command.
  void reset();

 private:
  struct Place {
    std::uint32_t start;
    std::uint32_t size;
  };

  bool scan_array(std::string_view text, const Limits& limits);
  bool scan_line(std::string_view text, const Limits& limits);
  void view_words(std::string_view text);

  std::string pieces_;  ///< from the command's first byte
  Allowance allowance_;
  std::size_t scanned_ = 0;
  std::size_t expected_words_ = 0;
  std::vector<Place> places_;
  std::string unquoted_;
  std::vector<std::string_view> words_;
  bool done_ = false;
};

}  // namespace weir::server::resp
