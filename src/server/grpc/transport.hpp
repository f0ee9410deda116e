#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "server/grpc/budgets.hpp"
#include "server/grpc/protocol.hpp"
#include "server/token.hpp"

struct nghttp2_session;

namespace weir::server::grpc {

struct Stream {
  enum class Phase : std::uint8_t {
    headers,
    body,
    working,   ///< the request is whole
    watching,  ///< part of the answer is given, and more may follow
    answered   ///< it only remains for the client to take the answer
  };

  std::int32_t id = 0;
  Phase phase = Phase::headers;
  Headers headers{};
  bool authorized = false;
  Instant opened{};
  Instant since{};  ///< when it was answered

  std::size_t header_bytes = 0;
  std::string buffer{};  ///< the request, and then what is unsent of the answer
  std::size_t counted_bytes = 0;
  Code outcome = Code::ok;
  std::list<Stream>::iterator place{};
};

/// Why a connection is closed at once, numbered as in a GOAWAY frame.
enum class Fault : std::uint8_t { protocol = 1, frame_size = 6, refusal = 7, excess = 11 };

/// The server's side of gRPC over one HTTP/2 connection, as bytes in and bytes out. It knows no service.
class Transport {
 public:
  class Handler {
   public:
    /// These may throw, to fail the call.
    virtual void on_headers(const Stream& stream) = 0;
    virtual void on_request(Stream& stream, std::string_view message) = 0;

    /// The client has cancelled a call that is being worked on.
    virtual void on_cancel() = 0;
    virtual void on_pong() = 0;

   protected:
    ~Handler() = default;
  };

  Transport(Handler& handler, const Token* token);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  void set_time(Instant now);
  /// Takes some whole frames, and returns how many bytes. So 0 means that a frame is still arriving.
  std::size_t receive(std::string_view input);
  void send(std::string& out);
  /// Whether the client's preface and first frame have come.
  [[nodiscard]] bool greeted() const { return greeted_; }
  [[nodiscard]] bool over() const;

  [[nodiscard]] MemoryBudget& memory() { return memory_; }

  /// Null once it has closed.
  [[nodiscard]] Stream* find(std::int32_t id) const;
  /// None comes or goes but in receive() and send().
  [[nodiscard]] std::list<Stream>& streams() { return streams_; }

  /// Sends the message that `write` appends to a string. Unless `next` is `watching`, that ends the call.
  template <class Write>
  void respond(Stream& stream, const Write& write, Stream::Phase next = Stream::Phase::answered) {
    if (stream.phase != Stream::Phase::watching) stream.buffer.clear();
    append_message(stream.buffer, write);
    send_buffer(stream, next);
  }
  void fail(Stream& stream, Code code, std::string_view message);
  void fail(Stream& stream, const std::exception& error) { fail(stream, code_of(error), error.what()); }
  void reset(Stream& stream);

  void ping();
  /// Asks for no new calls, and still takes those that are on their way. A ping follows.
  void announce_close();
  /// Takes no new calls. It is over once the open ones have ended.
  void close_gently();
  void close_now(std::string_view cause, Fault fault);

 private:
  struct Callbacks;

  void open(std::int32_t id);
  void close(Stream& stream);
  void take_headers(Stream& stream);
  void take_data(Stream& stream, std::string_view data);
  void take_end(Stream& stream);
  void send_buffer(Stream& stream, Stream::Phase next);
  void refuse_http(Stream& stream, std::string_view status);
  void mark_answered(Stream& stream);
  [[nodiscard]] bool count_memory(Stream& stream);

  Handler* handler_;
  const Token* token_;
  Instant now_{};
  std::size_t preface_left_;
  bool greeted_ = false;
  bool broken_ = false;
  bool ping_next_ = false;
  MemoryBudget memory_;
  FrameBudget frames_;
  std::list<Stream> streams_;
  std::list<Stream> spare_streams_;
  Stream* in_headers_ = nullptr;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
};

}  // namespace weir::server::grpc
