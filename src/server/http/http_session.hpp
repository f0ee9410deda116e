#pragma once

#include <exception>
#include <string_view>

#include "server/http/parser.hpp"
#include "server/http/reply.hpp"
#include "server/http/target.hpp"
#include "server/session.hpp"
#include "server/token.hpp"

namespace weir::server::http {

/// What every HTTP listener does alike: framing, access and health checks.
class HttpSession : public Session {
 public:
  /// With no token, anyone but a web page is let in.
  HttpSession(Link& link, const Token* token) : link_(&link), token_(token) {}

  std::size_t consume(std::string_view input) override;
  void interrupt(Interruption cause) override;

 protected:
  /// Replies, throws, or enters State::waiting and replies later.
  virtual void handle(const Message& message, const Target& target) = 0;

  void reply(Status status, std::string_view type, std::string_view body, std::string_view headers = {});
  void reply_problem(Status status, std::string_view detail, std::string_view headers = {});
  void reply_error(const std::exception& error);
  void reply_not_found(const Target& target, std::string_view hint);
  /// These reply 405 if the method is another.
  bool expect_post();
  bool expect_get();

  [[nodiscard]] Link& link() const { return *link_; }

 private:
  bool admit();
  void dispatch();
  /// Replies and finishes, for when the rest of the request will not be read.
  void refuse(Status status, std::string_view detail, std::string_view headers = {});

  Link* link_;
  const Token* token_;
  Parser parser_;
  bool closing_ = false;
};

}  // namespace weir::server::http
