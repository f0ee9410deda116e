#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/gateway/channel.hpp"
#include "server/gateway/intake.hpp"
#include "server/gateway/message_reader.hpp"
#include "server/gateway/pass.hpp"
#include "server/gateway/stop_lookout.hpp"
#include "server/http/reply.hpp"

namespace weir::server::gateway {

/// Carries a request to an upstream and the response back, and settles the pass. It serves one client's requests in
/// turn.
class Exchange final : private Channel::User {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  class Owner {
   public:
    /// How a response that began now would have to be framed.
    [[nodiscard]] virtual http::Framing framing() const = 0;
    /// No further request may be read from the client.
    virtual void distrust_input() = 0;
    /// The exchange is over. `last` if the client's connection must close.
    virtual void on_done(bool last) = 0;
    /// The exchange is over, and the client has had no response.
    virtual void on_failed(http::Status status, std::string_view detail) = 0;

   protected:
    ~Owner() = default;
  };

  /// What it shares with its owner.
  struct Parts {
    Link& link;
    RequestReader& request;
    const Intake& intake;
    Pass& pass;
  };

  Exchange(Owner& owner, Parts parts, std::shared_ptr<Channels> channels, Duration client_timeout);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { abandon(); }

  /// For a request whose head has been read. It also goes on with one that was held.
  void begin(const routes::Upstream& upstream);
  /// Drops the exchange, if there is one, without a word to the owner.
  void abandon();

  [[nodiscard]] bool active() const { return stage_ != Stage::none; }
  /// Whether it has a channel, and waits for the pass to be granted again.
  [[nodiscard]] bool held() const { return stage_ == Stage::held; }
  [[nodiscard]] bool is_tunnel() const { return stage_ == Stage::tunnel; }
  /// Whether it has read any of the request's body, or asked for it.
  [[nodiscard]] bool took_body() const { return active() && took_body_; }
  /// For the session, while it is active.
  [[nodiscard]] Session::State state() const;

  /// Takes the client's bytes, in the state `relaying`. They leave at pass_on().
  std::size_t consume(std::string_view input);
  void pass_on();
  void on_room();
  void tick(Instant now);

 private:
  enum class Stage : std::uint8_t { none, connecting, held, asking, answering, tunnel };

  [[nodiscard]] Link& link() const override { return parts_.link; }
  void on_writable() override;
  void on_bytes(std::string_view bytes) override;
  void on_end(Channel::Ending ending, std::string_view cause) override;

  void connect(bool may_reuse);
  void start_asking();
  /// True if the request goes again on a new channel.
  bool retry_if_stale();
  /// Whether the client is the one who keeps it waiting.
  [[nodiscard]] bool awaits_client() const;
  /// For when it is. An upstream that has been kept waiting for long may give up, which says nothing of its health.
  void blame_client();
  [[nodiscard]] Duration patience() const;
  void time_out();

  /// Returns what it could not take yet. Throws BadRequest.
  std::string_view read_response(std::string_view bytes);
  /// These return false once there is no more of a response to read.
  bool take_head(std::string_view rest);
  bool open_tunnel(std::string_view rest);
  void begin_response();
  void take_body(std::string_view data, bool last);
  /// Returns how long the key pauses.
  Duration obey(const routes::StopSign& sign);
  void complete(bool reusable);

  /// These three end the exchange for a fault of the upstream's, of the gateway's, or of the client's.
  void fail(http::Status status, std::string_view cause);
  void fail_for_want(std::string_view cause);
  void break_off(Outcome outcome, http::Status status, std::string_view detail);
  void finish(Outcome outcome, bool reusable);
  void drop_channel(bool reusable);

  Owner* owner_;
  Parts parts_;
  std::shared_ptr<Channels> channels_;
  Duration client_timeout_;

  Stage stage_ = Stage::none;
  const routes::Upstream* upstream_ = nullptr;
  Channel* channel_ = nullptr;
  int channels_tried_ = 0;
  std::string outgoing_;
  std::size_t sent_ = 0;     ///< of outgoing_
  bool repeatable_ = false;  ///< outgoing_ still begins with the head, and nothing has been answered
  bool took_body_ = false;

  ResponseReader response_;
  std::string unparsed_;
  Delimiter delimiter_ = Delimiter::none;  ///< towards the client
  bool last_ = false;
  StopLookout lookout_;
  Outcome verdict_ = Outcome::ok;
  bool client_to_blame_ = false;

  Instant began_;
  Instant asked_;
  std::optional<Duration> latency_;
  std::optional<Instant> quiet_since_;
};

}  // namespace weir::server::gateway
