#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "net/http_client.hpp"
#include "weir/clock.hpp"

namespace weir::shell {

/// `http[s]://HOST[:PORT][/PREFIX]` or `HOST:PORT`. Throws BadRequest, with no part of `text` in its message.
net::ServerUrl server_url(std::string_view text);

std::string url_encoded(std::string_view text);

class Query {
 public:
  Query& add(std::string_view name, std::string_view value);
  /// Adds nothing if `value` is empty.
  Query& add_given(std::string_view name, std::string_view value) {
    return value.empty() ? *this : add(name, value);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// What the API said.
struct Answer {
  bool yes = false;  ///< `allowed` or `ok`
  std::string reason;
  std::string limit;
  std::string ticket;
  Duration retry_after{};
  Duration lease{};
  std::optional<Duration> delay;
};

/// A weir server's API. Thread-safe.
class Remote {
 public:
  /// For a call that the server answers at once.
  static constexpr std::chrono::seconds usual_patience{10};

  explicit Remote(net::HttpClient client) : client_(std::move(client)) {}

  /// `policy` is empty for an operation on a ticket. Throws server::Failure, or net::Interrupted.
  [[nodiscard]] Answer call(std::string_view operation, std::string_view policy, const Query& query,
                            const net::Patience& patience = {net::Steady::now() + usual_patience}) const;

  /// The body of an answer that is a document. Throws server::Failure.
  [[nodiscard]] std::string fetch(const std::string& target, std::string_view form) const;

 private:
  [[nodiscard]] net::HttpReply post(const std::string& target, const net::HttpBody& body,
                                    const net::Patience& patience) const;

  net::HttpClient client_;
};

}  // namespace weir::shell
