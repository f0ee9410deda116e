#pragma once

// This includes Beast, so only parsers include it.

#include <boost/beast/http/basic_parser.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "server/http/parser.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::server::http {

/// Beast's parser of one message, with the checks that it lacks. A chunk's data goes to on_body_impl() too.
template <bool IsRequest>
class BoundedParser : public boost::beast::http::basic_parser<IsRequest> {
 public:
  /// Returns how many bytes it took, and stops at the end of the header. Throws BadRequest.
  std::size_t take(std::string_view input) {
    using Fault = boost::beast::http::error;
    const bool in_header = !this->is_header_done();
    // Beast asserts that it is not given a part of "0\r\n\r\n" twice.
    if (awaits_framing_ && input.size() < 5 && input.starts_with('0')) return 0;
    ErrorCode error;
    const std::size_t used = this->put(boost::asio::buffer(input.data(), input.size()), error);
    const bool starved = error && error == Fault::need_more;
    awaits_framing_ = starved && !in_header && this->chunked();

    // Beast bounds only the part of a header that it is given at once, and a chunk's framing not at all.
    if (in_header) header_bytes_ += used;
    const std::size_t unfinished = starved ? input.size() - used : 0;
    if ((error && error == Fault::header_limit) || (in_header ? header_bytes_ : 0) + unfinished > most_) {
      throw_too_large(in_header ? "the header, with its URL," : "a chunk's header or trailer", most_);
    }
    if (!error || starved) return used;
    if (error == Fault::body_limit) throw_too_large("the body", max_body_bytes);
    throw BadRequest("malformed HTTP: " + error.message());
  }

 protected:
  using ErrorCode = boost::beast::error_code;
  using Text = boost::beast::string_view;

  explicit BoundedParser(std::size_t header_bytes) : most_(header_bytes) {
    this->header_limit(max_forwarded_header_bytes);
  }

  /// Up to max_forwarded_header_bytes.
  void allow_header(std::size_t bytes) { most_ = bytes; }

  /// With any other Transfer-Encoding, Beast would take the body for the next request.
  static void check_coding(std::string_view value) {
    if (detail::same_word(value, "chunked")) return;
    throw BadRequest("Transfer-Encoding " + detail::quote(value) + " is not supported");
  }

 private:
  [[noreturn]] static void throw_too_large(const std::string& part, std::size_t most) {
    throw TooLarge(part + " is over " + std::to_string(most) + " bytes");
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text part, ErrorCode& error) final {
    return this->on_body_impl(part, error);
  }
  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/, ErrorCode& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, ErrorCode& /*error*/) final {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, ErrorCode& /*error*/) final {}
  void on_finish_impl(ErrorCode& /*error*/) final {}

  std::size_t most_;
  std::size_t header_bytes_ = 0;
  bool awaits_framing_ = false;
};

}  // namespace weir::server::http
