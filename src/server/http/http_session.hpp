#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "server/backlog.hpp"
#include "server/http/job.hpp"
#include "server/http/parser.hpp"
#include "server/http/reply.hpp"
#include "server/http/target.hpp"
#include "server/session.hpp"
#include "server/token.hpp"

namespace weir::server::http {

/// What every HTTP listener does alike: framing, the order of answers, access and health checks.
class HttpSession : public Session {
 public:
  /// With no token, anyone but a web page is let in.
  HttpSession(Link& link, const Token* token) : link_(&link), token_(token) {}

  std::size_t consume(std::string_view input) override;
  void catch_up() override;
  void interrupt(Interruption cause) override;

 protected:
  /// Replies, throws, defers, or finds that it is not its turn.
  virtual void handle(const Message& message, const Target& target) = 0;
  /// Whether a request that would be turned away is let in all the same.
  [[nodiscard]] virtual bool is_open(const Message& /*message*/, const Target& /*target*/) const { return false; }

  /// Whether earlier requests are still unanswered.
  [[nodiscard]] bool behind() const { return !backlog_.empty(); }
  /// For a request that must not overtake others. If false, handle() gets it again once they are answered.
  bool take_turn();
  /// Leaves the answer to `job`. Later requests wait for it if it is `alone`.
  void defer(std::unique_ptr<Job> job, bool alone);

  void reply(const Response& response);
  void reply_problem(Status status, std::string_view detail, std::string_view headers = {});
  void reply_not_found(const Target& target, std::string_view hint);
  /// These reply 405 if the method is another.
  bool expect_post();
  bool expect_get();

  [[nodiscard]] bool demands_token() const { return token_ != nullptr; }
  [[nodiscard]] Link& link() const { return *link_; }

 private:
  std::size_t parse(std::string_view input);
  bool admit();
  void dispatch();
  /// Replies and finishes, for when the rest of the request will not be read.
  void refuse(Status status, std::string_view detail, std::string_view headers = {});
  void stop(Interruption cause);

  [[nodiscard]] Framing framing() const;
  std::string& output() { return behind() ? backlog_.tail() : link_->output(); }
  void end_request();
  void write_ready();
  void update_state();

  Link* link_;
  const Token* token_;
  Parser parser_;
  State reading_ = State::idle;  ///< what the state would be with no backlog
  Backlog backlog_;
  bool postponed_ = false;  ///< the parser's request awaits its turn
  bool closing_ = false;
  std::optional<Interruption> interruption_;
};

}  // namespace weir::server::http
