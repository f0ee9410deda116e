#include "server/gateway/refusal.hpp"

#include <algorithm>
#include <cstdint>
#include <random>

#include "server/gateway/message_reader.hpp"
#include "server/gateway/rewriting.hpp"
#include "server/http/answers.hpp"

namespace weir::server::gateway {
namespace {

constexpr std::string_view never_cached = "Cache-Control: no-store\r\n";
constexpr std::int64_t guess_when_busy = 5;  // seconds

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="robots" content="noindex"><link rel="icon" href="data:,">
<style>:root{color-scheme:light dark}body{margin:0;min-height:100vh;display:grid;place-items:center;
font:1.1rem/1.5 system-ui,sans-serif}main{max-width:30rem;padding:1.5rem;text-align:center}
h1{font-size:1.7rem;line-height:1.2}progress{width:100%}button{font:inherit;padding:.4rem 1.2rem}</style>
)";

// It counts by the clock, since a hidden tab's timers are slowed.
constexpr std::string_view countdown = R"(<script>
const bar = document.querySelector("progress"), start = Date.now(), timer = setInterval(() => {
  bar.value = (Date.now() - start) / 1000;
  const left = Math.ceil(bar.max - bar.value), text = document.querySelector("b");
  if (left <= 90) text.textContent = left + (left == 1 ? " second" : " seconds");
  if (left == 0) { clearInterval(timer); location.reload(); }
}, 100);
</script>)";

std::string in_words(std::int64_t seconds) {
  const auto counted = [seconds](std::int64_t unit, const std::string& name) {
    const std::int64_t count = (seconds + unit - 1) / unit;
    return std::to_string(count) + " " + name + (count == 1 ? "" : "s");
  };
  if (seconds <= 90) return counted(1, "second");
  if (seconds <= 90 * 60) return counted(60, "minute");
  return seconds <= 48 * 3600 ? counted(3600, "hour") : counted(24 * 3600, "day");
}

/// So that those who were refused together do not come back together.
std::int64_t with_jitter(std::int64_t milliseconds) {
  thread_local std::minstd_rand random(std::random_device{}());
  const std::int64_t spread = std::clamp<std::int64_t>(milliseconds / 4, 2'000, 60'000);
  return milliseconds + std::uniform_int_distribution<std::int64_t>(0, spread)(random);
}

void append_heading(std::string& page, std::string_view title) {
  page.append("<title>").append(title).append("</title>\n<main><h1>").append(title).append("</h1>\n");
}

void append_page(std::string& page, const Decision& decision, bool may_repeat) {
  page += page_start;
  if (decision.reason() == Reason::blocked || decision.reason() == Reason::never) {
    append_heading(page, "This request is not allowed");
    page += "<p>Trying again will not help.</p></main>\n";
    return;
  }
  const bool known = decision.retry_after() > Duration::zero();
  const std::int64_t seconds = known ? http::retry_seconds(decision) : guess_when_busy;
  const std::string_view title = "We are busy right now";
  if (!may_repeat) {
    append_heading(page, title);
    page.append(
            "<p>What you sent has <strong>not</strong> gone through. Please go back and send it again in about ")
        .append(in_words(seconds))
        .append(".</p>\n<button onclick=\"history.back()\">Go back</button></main>\n");
    return;
  }
  const std::int64_t milliseconds = with_jitter(seconds * 1000);
  const std::int64_t whole = (milliseconds + 999) / 1000;
  page.append("<noscript><meta http-equiv=\"refresh\" content=\"" + std::to_string(whole) + "\"></noscript>\n");
  append_heading(page, title);
  page.append("<p>Thank you for waiting. This page will try again by itself in about <b>" + in_words(whole))
      .append("</b>.</p>\n<progress aria-label=\"Time waited\" value=\"0\" max=\"")
      .append(std::to_string(milliseconds / 1000) + "." + std::to_string(1000 + (milliseconds % 1000)).substr(1))
      .append("\"></progress></main>\n")
      .append(countdown);
}

void append_set_reply(std::string& out, http::Framing framing, const Decision& decision,
                      const routes::SetReply& reply) {
  const int status = reply.status.value_or(static_cast<int>(http::status_of(decision)));
  append_status_line(out, status, reason_phrase(status));
  out += reply.headers;
  const std::size_t limit_headers = out.size();
  http::append_limit_headers(out, decision);
  if (reply.has_retry_after && std::string_view(out).substr(limit_headers).starts_with("Retry-After:")) {
    out.erase(limit_headers, out.find('\n', limit_headers) + 1 - limit_headers);
  }
  if (status != 204 && status != 304) http::append_content_length(out, reply.body.size());
  http::end_head(out, framing);
  if (!framing.head) out += reply.body;
}

}  // namespace

void append_refusal(std::string& out, http::Framing framing, const Head& request, const Decision& decision,
                    const routes::SetReply* set_reply) {
  if (set_reply != nullptr) return append_set_reply(out, framing, decision, *set_reply);
  if (request.fields.find("Accept").find("text/html") == std::string_view::npos) {
    return http::append_reply(out, framing, http::decision_response(decision, {}));
  }
  http::Draft& draft = http::blank_draft();
  http::append_limit_headers(draft.headers, decision);
  draft.headers += never_cached;
  append_page(draft.body, decision, request.method == "GET" || request.method == "HEAD");
  http::append_reply(out, framing,
                     {http::status_of(decision), "text/html; charset=utf-8", draft.body, draft.headers});
}

}  // namespace weir::server::gateway
