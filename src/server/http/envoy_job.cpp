#include "server/http/envoy_job.hpp"

#include "envoy/json.hpp"
#include "server/http/answers.hpp"

namespace weir::server::http {

EnvoyJob::EnvoyJob(Link& link, const envoy::Service& service, std::string_view body)
    : call_(service, link.scheduler(), [&link] { link.resume(); }) {
  envoy::read_json_query(body, [this](const envoy::Query& query) { call_.start(query, forever); });
}

Job::Stage EnvoyJob::stage() const {
  if (call_.stage() == envoy::Call::Stage::asking) return Stage::asking;
  return call_.stage() == envoy::Call::Stage::delayed ? Stage::waiting : Stage::done;
}

Response EnvoyJob::answer() {
  const envoy::Answer& answer = call_.answer();
  if (answer.retry_after.count() > 0)
    headers_ = "Retry-After: " + std::to_string(answer.retry_after.count()) + "\r\n";
  body_ = envoy::json_answer(answer);
  return {answer.over ? Status::too_many_requests : Status::ok, json_type, body_, headers_};
}

}  // namespace weir::server::http
