#pragma once

// YAML text as a tree that knows its lines, with aliases, merge keys and ${ENV} resolved.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weir::rules {

inline constexpr std::size_t max_file_bytes = std::size_t{16} << 20U;
inline constexpr std::size_t max_depth = 32;
// These two count each use of an alias as a copy.
inline constexpr std::size_t max_values = 1'000'000;
inline constexpr std::size_t max_expanded_bytes = std::size_t{64} << 20U;

/// A mistake in a rules file. Line 0 blames the whole file.
class Fault : public std::runtime_error {
 public:
  Fault(int line, const std::string& cause) : std::runtime_error(cause), line_(line) {}
  [[nodiscard]] int line() const { return line_; }

 private:
  int line_;
};

/// "FILE:LINE", or "FILE" for line 0.
inline std::string place(std::string_view origin, int line) {
  return line > 0 ? std::string(origin) + ':' + std::to_string(line) : std::string(origin);
}

struct Value {
  enum class Kind : std::uint8_t { null, text, list, map };

  struct Child {
    const Value* key;  ///< null in a list
    const Value* value;
  };

  Kind kind = Kind::null;
  bool bare = true;  ///< written with no quotes or tag
  int line = 1;
  std::string text{};
  std::vector<Child> children{};
};

bool is_utf8(std::string_view text);

/// Throws InvalidRule. It stops a little past max_file_bytes.
std::string read_text(const std::filesystem::path& file);

enum class Dialect : std::uint8_t {
  weir,
  foreign  ///< another program's file: ${ENV} is plain text, and `---` may start more documents
};

class Document {
 public:
  /// Throws Fault.
  explicit Document(std::string_view yaml, Dialect dialect = Dialect::weir);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  [[nodiscard]] const Value& root() const { return nodes_.front(); }
  [[nodiscard]] const std::vector<const Value*>& roots() const { return roots_; }
  [[nodiscard]] const std::deque<Value>& nodes() const { return nodes_; }

 private:
  std::deque<Value> nodes_;
  std::vector<const Value*> roots_;
};

}  // namespace weir::rules
