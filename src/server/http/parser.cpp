#include "server/http/parser.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <cstdint>
#include <utility>

#include "server/http/target.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::server::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast::http::field;
using beast::http::verb;
using detail::same_word;
using Text = beast::string_view;

constexpr std::size_t most_kept_between_requests = 128 * 1024;

bool is_forward_auth(std::string_view target) {
  constexpr std::string_view path = "/v1/auth";
  return (target.starts_with(path) || !target.starts_with('/')) && Target(target).path == path;
}

[[noreturn]] void throw_too_large(const std::string& part, std::size_t most) {
  throw TooLarge(part + " is over " + std::to_string(most) + " bytes");
}

}  // namespace

class Parser::Beast final : public beast::http::basic_parser<true> {
 public:
  explicit Beast(Message& message) : message_(&message) {
    header_limit(max_forwarded_header_bytes);
    body_limit(max_body_bytes);
  }

 private:
  void on_request_impl(verb method, Text /*name*/, Text target, int version, error_code& /*error*/) override {
    if (method == verb::post) message_->method = Message::Method::post;
    if (method == verb::get) message_->method = Message::Method::get;
    if (method == verb::head) message_->method = Message::Method::head;
    message_->target.assign(target.data(), target.size());
    message_->http10 = version == 10;
    message_->forward_auth = is_forward_auth(message_->target);
  }

  void on_field_impl(field known, Text name, Text text, error_code& /*error*/) override {
    if (is_header_done()) return;  // a trailer
    constexpr std::string_view scheme = "Bearer ";
    const std::string_view value(text.data(), text.size());
    if (message_->forward_auth) keep({name.data(), name.size()}, value);
    if (known == field::origin) {
      message_->has_origin = true;
    } else if (known == field::expect) {
      message_->expects_continue = !message_->http10 && same_word(value, "100-continue");
    } else if (known == field::authorization && same_word(value.substr(0, scheme.size()), scheme)) {
      message_->bearer = value.substr(std::min(value.find_first_not_of(' ', scheme.size()), value.size()));
    } else if (known == field::transfer_encoding && !same_word(value, "chunked")) {
      // Beast would take the body for the next request.
      throw BadRequest("Transfer-Encoding " + detail::quote(value) + " is not supported");
    } else if (known == field::unknown && same_word({name.data(), name.size()}, "X-Weir-Token")) {
      message_->weir_token = value;  // of several, a proxy's own is the last
    }
  }

  void on_header_impl(error_code& /*error*/) override { message_->keep_alive = keep_alive(); }

  std::size_t on_body_impl(Text part, error_code& /*error*/) override {
    message_->body.append(part.data(), part.size());
    return part.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text part, error_code& error) override {
    return on_body_impl(part, error);
  }

  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/, error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  [[gnu::noinline]] void keep(std::string_view name, std::string_view value) {
    message_->headers.append(name).append(":").append(value).append("\n");
  }

  Message* message_;
};

Parser::Parser() : beast_(std::make_unique<Beast>(message_)) {}
Parser::~Parser() = default;

std::size_t Parser::put(std::string_view input) {
  const bool in_header = !header_done();
  error_code error;
  const std::size_t used = beast_->put(boost::asio::buffer(input.data(), input.size()), error);
  const bool starved = error == beast::http::error::need_more;

  // Beast bounds only the part of a header that it is given at once, and a chunk's framing not at all.
  if (in_header) header_bytes_ += used;
  const std::size_t unfinished = starved ? input.size() - used : 0;
  const std::size_t most = message_.forward_auth ? max_forwarded_header_bytes : max_header_bytes;
  if (error == beast::http::error::header_limit || (in_header ? header_bytes_ : 0) + unfinished > most) {
    throw_too_large(in_header ? "the header, with its URL," : "a chunk's header or trailer", most);
  }
  if (error == beast::http::error::body_limit) throw_too_large("the body", max_body_bytes);
  if (error && !starved) throw BadRequest("malformed HTTP: " + error.message());
  if (!allowance_.resize(message_.body.size())) throw TooManyBodies("too many large bodies are arriving at once");
  return used;
}

bool Parser::header_done() const { return beast_->is_header_done(); }
bool Parser::done() const { return beast_->is_done(); }

void Parser::reset() {
  std::destroy_at(beast_.get());  // Beast's parser reads one message
  std::construct_at(beast_.get(), message_);
  header_bytes_ = 0;
  message_.method = Message::Method::other;
  message_.http10 = message_.keep_alive = message_.expects_continue = message_.has_origin = false;
  if (std::exchange(message_.forward_auth, false)) {
    message_.headers.clear();
    if (message_.headers.capacity() > Allowance::uncounted_bytes) message_.headers.shrink_to_fit();
  }
  message_.bearer.clear();
  message_.weir_token.clear();
  message_.body.clear();
  allowance_.resize(0);
  if (message_.body.capacity() > most_kept_between_requests) message_.body.shrink_to_fit();
}

}  // namespace weir::server::http
