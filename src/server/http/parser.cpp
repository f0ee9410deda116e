#include "server/http/parser.hpp"

#include <cstdint>
#include <utility>

#include "server/http/bounded_parser.hpp"
#include "server/http/target.hpp"
#include "server/token.hpp"
#include "text/units.hpp"
#include "weir/error.hpp"
#include "wire/pen.hpp"

namespace weir::server::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast::http::field;
using beast::http::verb;
using detail::same_word;

bool is_forward_auth(std::string_view target) {
  constexpr std::string_view path = "/v1/auth";
  return (target.starts_with(path) || !target.starts_with('/')) && Target(target).path == path;
}

}  // namespace

class Parser::Beast final : public BoundedParser<true> {
 public:
  explicit Beast(Message& message) : BoundedParser(max_header_bytes), message_(&message) {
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
    if (message_->forward_auth) allow_header(max_forwarded_header_bytes);
  }

  void on_field_impl(field known, Text name, Text text, error_code& /*error*/) override {
    if (is_header_done()) return;  // a trailer
    const std::string_view value(text.data(), text.size());
    if (message_->forward_auth) keep({name.data(), name.size()}, value);
    if (known == field::origin) {
      message_->has_origin = true;
    } else if (known == field::expect) {
      message_->expects_continue = !message_->http10 && same_word(value, "100-continue");
    } else if (known == field::authorization) {
      if (const auto token = bearer_token(value)) message_->bearer = *token;
    } else if (known == field::transfer_encoding) {
      check_coding(value);
    } else if (known == field::unknown && same_word({name.data(), name.size()}, "X-Weir-Token")) {
      message_->weir_token = value;  // of several, a proxy's own is the last
    }
  }

  void on_header_impl(error_code& /*error*/) override { message_->keep_alive = keep_alive(); }

  std::size_t on_body_impl(Text part, error_code& /*error*/) override {
    message_->body.append(part.data(), part.size());
    return part.size();
  }

  [[gnu::noinline]] void keep(std::string_view name, std::string_view value) {
    wire::Pen(message_->headers).text(name).text(":").text(value).text("\n").flush();
  }

  Message* message_;
};

Parser::Parser() : beast_(std::make_unique<Beast>(message_)) {}
Parser::~Parser() = default;

std::size_t Parser::put(std::string_view input) {
  const std::size_t used = beast_->take(input);
  if (!allowance_.resize(message_.body.size())) throw TooManyBodies("too many large bodies are arriving at once");
  return used;
}

bool Parser::header_done() const { return beast_->is_header_done(); }
bool Parser::done() const { return beast_->is_done(); }

void Parser::reset() {
  std::destroy_at(beast_.get());  // Beast's parser reads one message
  std::construct_at(beast_.get(), message_);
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
  if (message_.body.capacity() > Allowance::uncounted_bytes) message_.body.shrink_to_fit();
}

}  // namespace weir::server::http
