#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "server/gateway/head.hpp"

namespace weir::server::gateway {

/// Reads requests or responses one after another, and keeps none of a body.
template <bool IsRequest>
class MessageReader {
 public:
  MessageReader();
  MessageReader(const MessageReader&) = delete;
  MessageReader& operator=(const MessageReader&) = delete;
  ~MessageReader();

  /// Takes from `input` the head or a part of it, or else some of the body, and returns the body's data that was in
  /// it. It takes nothing if it needs more at once. Throws BadRequest.
  std::string_view take(std::string_view& input);
  [[nodiscard]] bool head_done() const;
  /// Never for a body that ends when its connection closes.
  [[nodiscard]] bool done() const;
  [[nodiscard]] const Head& head() const { return head_; }
  /// Gets ready for the next message, which is `bodiless` if it answers HEAD.
  void reset(bool bodiless = false);

 private:
  class Beast;

  Head head_;
  std::unique_ptr<Beast> beast_;
};

using RequestReader = MessageReader<true>;
using ResponseReader = MessageReader<false>;

/// Such as "Not Found".
std::string_view reason_phrase(int status);

}  // namespace weir::server::gateway
