// The sending half of Transport.

#include <nghttp2/nghttp2.h>

#include <array>
#include <utility>

#include "server/grpc/transport.hpp"
#include "wire/answer.hpp"

namespace weir::server::grpc {
namespace {

using Phase = Stream::Phase;

nghttp2_nv header(std::string_view name, std::string_view value,
                  std::uint8_t flags = NGHTTP2_NV_FLAG_NO_COPY_NAME) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), flags};
}

nghttp2_nv constant_header(std::string_view name, std::string_view value) {
  return header(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE);
}

std::string digits_of(Code code) { return std::to_string(static_cast<int>(code)); }

ssize_t read_answer(nghttp2_session* session, std::int32_t id, std::uint8_t* into, std::size_t room,
                    std::uint32_t* flags, nghttp2_data_source* source, void* /*transport*/) {
  Stream& stream = *static_cast<Stream*>(source->ptr);
  if (stream.buffer.empty() && stream.phase == Phase::watching) return NGHTTP2_ERR_DEFERRED;
  const std::size_t size = stream.buffer.copy(reinterpret_cast<char*>(into), room);
  stream.buffer.erase(0, size);
  if (stream.buffer.empty() && stream.phase == Phase::answered) {
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    const std::string status = digits_of(stream.outcome);
    const nghttp2_nv trailer = header("grpc-status", status);
    if (nghttp2_submit_trailer(session, id, &trailer, 1) != 0) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }
  return static_cast<ssize_t>(size);
}

}  // namespace

void Transport::send(std::string& out) {
  const std::uint8_t* bytes = nullptr;
  ssize_t size = 0;
  while ((size = nghttp2_session_mem_send(session_.get(), &bytes)) > 0) {
    out.append(reinterpret_cast<const char*>(bytes), size);
  }
  if (size < 0) broken_ = true;
  if (std::exchange(ping_next_, false) && !broken_) {
    ping();
    send(out);
  }
}

bool Transport::over() const {
  return broken_ ||
         (nghttp2_session_want_read(session_.get()) == 0 && nghttp2_session_want_write(session_.get()) == 0);
}

void Transport::mark_answered(Stream& stream) {
  stream.phase = Phase::answered;
  stream.since = now_;
}

void Transport::send_buffer(Stream& stream, Phase next) {
  if (!count_memory(stream)) return reset(stream);
  stream.since = now_;
  if (std::exchange(stream.phase, next) == Phase::watching) {
    nghttp2_session_resume_data(session_.get(), stream.id);
    return;
  }
  static const std::array headers{constant_header(":status", "200"),
                                  constant_header("content-type", "application/grpc")};
  const nghttp2_data_provider body{.source = {.ptr = &stream}, .read_callback = read_answer};
  nghttp2_submit_response(session_.get(), stream.id, headers.data(), headers.size(), &body);
}

void Transport::fail(Stream& stream, Code code, std::string_view message) {
  if (stream.phase == Phase::answered) return;
  if (stream.phase == Phase::watching) {
    stream.outcome = code;
    return send_buffer(stream, Phase::answered);
  }
  const std::string status = digits_of(code);
  const std::string text = wire::percent_encoded(message);
  const std::array headers{constant_header(":status", "200"), constant_header("content-type", "application/grpc"),
                           constant_header("grpc-accept-encoding", "identity"), header("grpc-status", status),
                           header("grpc-message", text)};
  nghttp2_submit_response(session_.get(), stream.id, headers.data(), headers.size(), nullptr);
  std::string().swap(stream.buffer);
  mark_answered(stream);
}

void Transport::refuse_http(Stream& stream, std::string_view status) {
  const nghttp2_nv only = header(":status", status);
  nghttp2_submit_response(session_.get(), stream.id, &only, 1, nullptr);
  mark_answered(stream);
}

void Transport::reset(Stream& stream) {
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream.id, NGHTTP2_ENHANCE_YOUR_CALM);
  mark_answered(stream);
}

void Transport::ping() { nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr); }

void Transport::announce_close() {
  nghttp2_submit_shutdown_notice(session_.get());
  ping_next_ = true;  // nghttp2 would put it ahead of the notice
}

void Transport::close_gently() {
  nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(session_.get()),
                        NGHTTP2_NO_ERROR, nullptr, 0);
}

void Transport::close_now(std::string_view cause, Fault fault) {
  if (std::exchange(broken_, true)) return;
  nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(session_.get()),
                        static_cast<std::uint32_t>(fault), reinterpret_cast<const std::uint8_t*>(cause.data()),
                        cause.size());
}

}  // namespace weir::server::grpc
