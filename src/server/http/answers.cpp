#include "server/http/answers.hpp"

#include "wire/answer.hpp"

namespace weir::server::http {

Draft& blank_draft() {
  thread_local Draft draft;
  draft.headers.clear();
  draft.body.clear();
  return draft;
}

namespace {

Response done_response(bool ok, bool degraded) {
  std::string& body = blank_draft().body;
  wire::append_ok(body, ok, degraded);
  return {Status::ok, json_type, body};
}

}  // namespace

Response decision_response(const Decision& decision, Duration lease) {
  Draft& draft = blank_draft();
  append_limit_headers(draft.headers, decision);
  append_decision(draft.body, decision, lease);
  return {status_of(decision), json_type, draft.body, draft.headers};
}

Response ok_response(bool ok) { return done_response(ok, false); }
Response charge_response(const Decision& decision) { return done_response(true, decision.degraded()); }

void append_decision(std::string& out, const Decision& decision, Duration lease) {
  wire::append_answer(out, decision, decision.ticket() ? decision.ticket().text() : std::string(), lease);
}

}  // namespace weir::server::http
