// The receiving half of Transport.

#include "server/grpc/transport.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

namespace weir::server::grpc {
namespace {

using Phase = Stream::Phase;

constexpr std::size_t frame_header_bytes = 9;
constexpr std::size_t max_frame_bytes = 16 * 1024;  // HTTP/2's default
constexpr std::size_t frames_at_once = 512;         // nghttp2 takes 1,000 unsent acknowledgements for a flood
constexpr std::size_t worthwhile_data_bytes = 256;
constexpr std::size_t bytes_per_header = 32;
constexpr std::size_t bytes_per_stream = 512;  // with nghttp2's part
constexpr std::size_t most_spare_streams = 64;
constexpr std::size_t most_spare_bytes = 512;
constexpr std::int32_t window_bytes = 1024 * 1024;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

void check(int result) {
  if (result != 0) throw std::bad_alloc();
}

}  // namespace

struct Transport::Callbacks {
  static Transport& of(void* self) { return *static_cast<Transport*>(self); }

  static int on_begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    of(self).in_headers_ = nullptr;
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) of(self).open(frame->hd.stream_id);
    return 0;
  }

  static int on_header(nghttp2_session* session, const nghttp2_frame* /*frame*/, const std::uint8_t* name_bytes,
                       std::size_t name_size, const std::uint8_t* value_bytes, std::size_t value_size,
                       std::uint8_t /*flags*/, void* self) {
    Stream* stream = of(self).in_headers_;
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;  // gRPC clients send no trailers
    stream->header_bytes += name_size + value_size + bytes_per_header;
    if (stream->header_bytes > max_header_bytes) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_ENHANCE_YOUR_CALM);
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    const std::string_view name = text_of(name_bytes, name_size);
    const std::string_view value = text_of(value_bytes, value_size);
    stream->headers.add(name, value);
    if (!stream->authorized) {
      if (const auto token = token_in(name, value)) stream->authorized = of(self).token_->matches(*token);
    }
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* data, std::size_t size, void* self) {
    Stream* stream = of(self).find(id);
    if (stream != nullptr && stream->phase == Phase::body) {
      attempt(self, *stream, [&] { of(self).take_data(*stream, text_of(data, size)); });
    }
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_PING && (head.flags & NGHTTP2_FLAG_ACK) != 0) of(self).handler_->on_pong();
    if (head.type != NGHTTP2_HEADERS && head.type != NGHTTP2_DATA) return 0;
    Stream* stream = of(self).find(head.stream_id);
    if (stream == nullptr) return 0;
    attempt(self, *stream, [&] {
      if (stream->phase == Phase::headers) of(self).take_headers(*stream);
      if (stream->phase == Phase::body && (head.flags & NGHTTP2_FLAG_END_STREAM) != 0) of(self).take_end(*stream);
    });
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t /*error*/, void* self) {
    if (Stream* stream = of(self).find(id)) of(self).close(*stream);
    return 0;
  }

  /// No exception may pass through nghttp2.
  template <class Work>
  static void attempt(void* self, Stream& stream, const Work& work) {
    try {
      work();
    } catch (const std::exception& error) {
      of(self).fail(stream, error);
    }
  }

  static nghttp2_session* new_session(Transport& transport) {
    nghttp2_session_callbacks* callbacks = nullptr;
    check(nghttp2_session_callbacks_new(&callbacks));
    const std::unique_ptr<nghttp2_session_callbacks, void (*)(nghttp2_session_callbacks*)> callbacks_owner(
        callbacks, nghttp2_session_callbacks_del);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);

    nghttp2_option* option = nullptr;
    check(nghttp2_option_new(&option));
    const std::unique_ptr<nghttp2_option, void (*)(nghttp2_option*)> option_owner(option, nghttp2_option_del);
    nghttp2_option_set_no_closed_streams(option, 1);
    // Envoy resets every call that times out. FrameBudget tells that from a flood, and nghttp2's own count cannot.
    nghttp2_option_set_stream_reset_rate_limit(option, UINT32_MAX, UINT32_MAX);

    nghttp2_session* session = nullptr;
    check(nghttp2_session_server_new2(&session, callbacks, &transport, option));
    return session;
  }
};

Transport::Transport(Handler& handler, const Token* token)
    : handler_(&handler),
      token_(token),
      preface_left_(NGHTTP2_CLIENT_MAGIC_LEN),
      session_(Callbacks::new_session(*this), nghttp2_session_del) {
  const auto settings =
      std::to_array<nghttp2_settings_entry>({{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams},
                                             {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, max_header_bytes},
                                             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window_bytes},
                                             {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}});
  check(nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  check(nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, window_bytes));
}

Transport::~Transport() = default;

void Transport::set_time(Instant now) {
  now_ = now;
  frames_.earn_until(now);
}

std::size_t Transport::receive(std::string_view input) {
  std::size_t used = 0;
  const auto feed = [&](std::size_t size) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(input.data() + used);
    const ssize_t result = nghttp2_session_mem_recv(session_.get(), bytes, size);
    if (result < 0) {
      close_now(nghttp2_strerror(static_cast<int>(result)),
                result == NGHTTP2_ERR_BAD_CLIENT_MAGIC ? Fault::protocol : Fault::excess);
    }
    used += size;
  };
  if (preface_left_ > 0) {
    feed(std::min(preface_left_, input.size()));
    preface_left_ -= used;
  }
  // One frame at a time, so that each earns or spends before the next.
  for (std::size_t count = 0; count < frames_at_once && !broken_; ++count) {
    const std::string_view rest = input.substr(used);
    if (rest.size() < frame_header_bytes) break;
    const std::size_t size = big_endian(rest.substr(0, 3));
    const bool is_free = rest[3] == NGHTTP2_DATA && size >= worthwhile_data_bytes;
    if (size > max_frame_bytes) {
      close_now("a frame is too large", Fault::frame_size);
    } else if (rest.size() < frame_header_bytes + size) {
      break;
    } else if (is_free || frames_.spend()) {
      feed(frame_header_bytes + size);
      greeted_ = true;
    } else {
      close_now("too many frames that make no call", Fault::excess);
    }
  }
  return broken_ ? input.size() : used;
}

Stream* Transport::find(std::int32_t id) const {
  return static_cast<Stream*>(nghttp2_session_get_stream_user_data(session_.get(), id));
}

void Transport::open(std::int32_t id) {
  if (spare_streams_.empty()) spare_streams_.emplace_back();
  const auto place = spare_streams_.begin();
  streams_.splice(streams_.end(), spare_streams_, place);
  *place = {.id = id,
            .authorized = token_ == nullptr,
            .opened = now_,
            .buffer = std::move(place->buffer),
            .place = place};
  in_headers_ = &*place;
  nghttp2_session_set_stream_user_data(session_.get(), id, in_headers_);
}

void Transport::close(Stream& stream) {
  if (stream.phase == Phase::working) handler_->on_cancel();
  if (in_headers_ == &stream) in_headers_ = nullptr;
  nghttp2_session_set_stream_user_data(session_.get(), stream.id, nullptr);
  memory_.give_back(stream.counted_bytes);
  if (spare_streams_.size() < most_spare_streams && stream.buffer.capacity() <= most_spare_bytes) {
    stream.buffer.clear();
    spare_streams_.splice(spare_streams_.begin(), streams_, stream.place);
  } else {
    streams_.erase(stream.place);
  }
}

bool Transport::count_memory(Stream& stream) {
  const std::size_t bytes = bytes_per_stream + stream.buffer.capacity();
  if (bytes <= stream.counted_bytes) return true;
  if (!memory_.take(bytes - stream.counted_bytes)) return false;
  stream.counted_bytes = bytes;
  return true;
}

void Transport::take_headers(Stream& stream) {
  if (!count_memory(stream)) return reset(stream);
  if (!stream.headers.is_post) return refuse_http(stream, "405");
  if (!stream.headers.is_grpc) return refuse_http(stream, "415");
  if (stream.headers.bad_timeout) throw CallError(Code::internal, "grpc-timeout is malformed");
  handler_->on_headers(stream);
  stream.phase = Phase::body;
}

void Transport::take_data(Stream& stream, std::string_view data) {
  stream.buffer += data;
  check_body(stream.buffer, stream.headers);
  if (!count_memory(stream))
    throw CallError(Code::resource_exhausted, "too many large requests are arriving at once");
}

void Transport::take_end(Stream& stream) {
  const std::string_view message = message_in(stream.buffer);
  frames_.earn_for_call();
  stream.phase = Phase::working;
  handler_->on_request(stream, message);
}

}  // namespace weir::server::grpc
