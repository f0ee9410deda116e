#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct redisReader;  // NOLINT(readability-identifier-naming)
struct redisReply;   // NOLINT(readability-identifier-naming)

namespace weir::redis::transport {

/// A reply, or a part of one. What is missing or of another type reads as empty or 0.
class Reply {
 public:
  Reply() = default;
  explicit Reply(std::shared_ptr<const redisReply> node) : node_(std::move(node)) {}

  [[nodiscard]] bool is_error() const;
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::int64_t number() const;
  [[nodiscard]] std::size_t size() const;
  Reply operator[](std::size_t index) const;

  /// An error's first word, such as "MOVED". For one that Redis 6.2 has wrapped, the first word of the inner one.
  [[nodiscard]] std::string_view code() const;
  /// The text, cut short and made safe for a log.
  [[nodiscard]] std::string printable() const;

 private:
  std::shared_ptr<const redisReply> node_;
};

/// Throws Broken for bytes that are not replies, or for a reply past `largest_reply`.
class ReplyReader {
 public:
  static constexpr std::size_t largest_reply = std::size_t{64} << 20U;

  ReplyReader();

  void feed(std::string_view bytes);
  std::optional<Reply> next();

 private:
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  std::size_t fed_since_reply_ = 0;
};

}  // namespace weir::redis::transport
