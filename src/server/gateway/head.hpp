#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::server::gateway {

/// What a header means to a proxy.
enum class Role : std::uint8_t {
  other,
  hop,  ///< it is about one connection, or about framing
  connection,
  upgrade,
  host,
  expect,
  forwarded,       ///< one of those about the client that the gateway writes
  forwarded_other  ///< any other that only a proxy should send
};

/// Header or trailer fields, in the order that they came.
class Fields {
 public:
  static constexpr std::size_t max_count = 1000;

  struct Field {
    Role role;
    std::uint32_t start;
    std::uint32_t name_size;
    std::uint32_t size;
  };

  /// Throws TooLarge.
  void add(std::string_view name, std::string_view value);
  void clear();

  [[nodiscard]] auto begin() const { return fields_.begin(); }
  [[nodiscard]] auto end() const { return fields_.end(); }
  /// With its line break.
  [[nodiscard]] std::string_view line(const Field& field) const { return {&text_[field.start], field.size}; }
  [[nodiscard]] std::string_view name(const Field& field) const { return {&text_[field.start], field.name_size}; }
  [[nodiscard]] std::string_view value(const Field& field) const {
    return {&text_[field.start + field.name_size + 2], field.size - field.name_size - 4};
  }
  /// The value of the last with this name, or nothing.
  [[nodiscard]] std::string_view find(std::string_view wanted) const;
  /// Whether a Connection header lists this word.
  [[nodiscard]] bool connection_has(std::string_view word) const;
  [[nodiscard]] bool upgrades_to_websocket() const;

 private:
  std::string text_;
  std::vector<Field> fields_;
  std::vector<std::string> connection_words_;
};

/// How a body's end is told.
enum class Delimiter : std::uint8_t { none, length, chunks, close };

/// All of a request or a response but its body.
struct Head {
  std::string method;
  std::string target;
  int status = 0;
  std::string reason;

  bool http10 = false;
  bool keep_alive = false;
  Delimiter delimiter = Delimiter::none;
  std::uint64_t length = 0;
  Fields fields;
  Fields trailers;
};

/// Empties a buffer, and frees it if one large message has grown it.
void recycle(std::string& buffer);

}  // namespace weir::server::gateway
