#include "server/gateway/message_reader.hpp"

#include <boost/beast/http/status.hpp>
#include <utility>

#include "server/http/bounded_parser.hpp"

namespace weir::server::gateway {

namespace beast = boost::beast;

template <bool IsRequest>
class MessageReader<IsRequest>::Beast final : public http::BoundedParser<IsRequest> {
 public:
  explicit Beast(Head& head) : http::BoundedParser<IsRequest>(http::max_forwarded_header_bytes), head_(&head) {
    this->body_limit(boost::none);
  }

  /// Beast wants a space after a status code even if no reason follows, and some servers send none.
  std::size_t take_leniently(std::string_view input) {
    constexpr std::size_t code_end = std::string_view("HTTP/1.1 200").size();
    if (IsRequest || has_status_ || input.size() <= code_end || input[code_end] != '\r') return this->take(input);
    const std::size_t used = this->take(std::string(input).insert(code_end, 1, ' '));
    return used == 0 ? 0 : used - 1;
  }

  std::string_view take_data() { return std::exchange(data_, {}); }

 private:
  using Text = beast::string_view;
  using ErrorCode = beast::error_code;

  void on_request_impl(beast::http::verb /*known*/, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    head_->method.assign(method.data(), method.size());
    head_->target.assign(target.data(), target.size());
    head_->http10 = version == 10;
  }

  void on_response_impl(int status, Text reason, int version, ErrorCode& /*error*/) override {
    has_status_ = true;
    head_->status = status;
    head_->reason.assign(reason.data(), reason.size());
    head_->http10 = version == 10;
  }

  void on_field_impl(beast::http::field known, Text name, Text text, ErrorCode& /*error*/) override {
    const std::string_view value(text.data(), text.size());
    if (known == beast::http::field::transfer_encoding) {
      this->check_coding(value);
      if (head_->http10) throw BadRequest("HTTP/1.0 has no Transfer-Encoding");
    }
    (this->is_header_done() ? head_->trailers : head_->fields).add({name.data(), name.size()}, value);
  }

  void on_header_impl(ErrorCode& /*error*/) override {
    head_->keep_alive = this->keep_alive();
    if (const auto length = this->content_length()) {
      if (std::cmp_greater(*length, INT64_MAX)) throw BadRequest("Content-Length is too great");
      head_->delimiter = Delimiter::length;
      head_->length = *length;
    } else if (!this->is_done()) {
      head_->delimiter = this->chunked() ? Delimiter::chunks : Delimiter::close;
    }
  }

  std::size_t on_body_impl(Text part, ErrorCode& /*error*/) override {
    data_ = {part.data(), part.size()};
    return part.size();
  }

  Head* head_;
  std::string_view data_;
  bool has_status_ = false;
};

template <bool IsRequest>
MessageReader<IsRequest>::MessageReader() : beast_(std::make_unique<Beast>(head_)) {}

template <bool IsRequest>
MessageReader<IsRequest>::~MessageReader() = default;

template <bool IsRequest>
std::string_view MessageReader<IsRequest>::take(std::string_view& input) {
  input.remove_prefix(beast_->take_leniently(input));
  return beast_->take_data();
}

template <bool IsRequest>
bool MessageReader<IsRequest>::head_done() const {
  return beast_->is_header_done();
}

template <bool IsRequest>
bool MessageReader<IsRequest>::done() const {
  return beast_->is_done();
}

template <bool IsRequest>
void MessageReader<IsRequest>::reset(bool bodiless) {
  std::destroy_at(beast_.get());  // Beast's parser reads one message
  std::construct_at(beast_.get(), head_);
  beast_->skip(bodiless);
  recycle(head_.method);
  recycle(head_.target);
  head_.http10 = head_.keep_alive = false;
  head_.delimiter = Delimiter::none;
  head_.fields.clear();
  head_.trailers.clear();
}

template class MessageReader<true>;
template class MessageReader<false>;

std::string_view reason_phrase(int status) {
  const beast::http::status known = beast::http::int_to_status(status);
  if (known == beast::http::status::unknown) return {};
  const beast::string_view phrase = beast::http::obsolete_reason(known);
  return {phrase.data(), phrase.size()};
}

}  // namespace weir::server::gateway
