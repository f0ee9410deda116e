#include "server/gateway/stop_lookout.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "routes/text.hpp"
#include "server/log.hpp"
#include "text/units.hpp"

namespace weir::server::gateway {
namespace {

using Seconds = std::chrono::duration<double>;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// A number in `wanted` must end where it does in `text`, so that 2002 is not found in 20021.
bool shows(std::string_view text, std::string_view wanted, bool last) {
  for (std::size_t at = text.find(wanted); at != std::string_view::npos; at = text.find(wanted, at + 1)) {
    const std::size_t end = at + wanted.size();
    if (!is_digit(wanted.back()) || (end < text.size() ? !is_digit(text[end]) : last)) return true;
  }
  return false;
}

/// Since the epoch, from any of HTTP's three forms.
std::optional<Seconds> http_date(const std::string& text) {
  for (const char* form : {"%a, %d %b %Y %T", "%a, %d-%b-%y %T", "%a %b %e %T %Y"}) {
    std::tm parts{};
    if (strptime(text.c_str(), form, &parts) != nullptr) return Seconds(timegm(&parts));
  }
  return std::nullopt;
}

std::optional<Seconds> retry_after(const Fields& fields) {
  const std::string text(fields.find("Retry-After"));
  if (!text.empty() && is_digit(text.front()) && text.find_first_not_of("0123456789.") == std::string::npos) {
    return Seconds(std::strtod(text.c_str(), nullptr));
  }
  const std::optional<Seconds> until = http_date(text);
  if (!until) return std::nullopt;
  // By the vendor's own clock, if it tells it.
  const Seconds now = std::chrono::system_clock::now().time_since_epoch();
  return *until - http_date(std::string(fields.find("Date"))).value_or(now);
}

void warn_if_compressed(const Head& response) {
  const std::string_view coding = response.fields.find("Content-Encoding");
  if (coding.empty() || detail::same_word(coding, "identity")) return;
  log::write(log::rare("vendor_compresses", log::Level::warning),
             "gateway: a vendor compresses its responses although asked not to, so pause_on cannot read them");
}

}  // namespace

const routes::StopSign* StopLookout::read_head(std::span<const routes::StopSign> signs, const Head& response) {
  candidates_.clear();
  read_ = 0;
  recycle(tail_);
  for (const routes::StopSign& sign : signs) {
    if (!sign.statuses.empty() && std::ranges::count(sign.statuses, response.status) == 0) continue;
    if (sign.body.empty() && candidates_.empty()) return &sign;
    candidates_.push_back(&sign);
  }
  if (!candidates_.empty()) warn_if_compressed(response);
  return nullptr;
}

const routes::StopSign* StopLookout::read_body(std::string_view data, bool last) {
  if (candidates_.empty()) return nullptr;
  data = data.substr(0, most_read - read_);
  read_ += data.size();
  routes::append_without_space(tail_, data);
  const bool no_more = last || read_ == most_read;
  std::size_t longest = 0;
  for (const routes::StopSign* sign : candidates_) {
    // A sign with no text yields to earlier ones for as long as they may still show.
    if (sign->body.empty() ? no_more : shows(tail_, sign->body, last)) {
      candidates_.clear();
      return sign;
    }
    longest = std::max(longest, sign->body.size());
  }
  tail_.erase(0, tail_.size() - std::min(longest, tail_.size()));
  if (no_more) candidates_.clear();
  return nullptr;
}

Duration pause_length(const routes::StopSign& sign, const Head& response) {
  const std::optional<Seconds> asked = retry_after(response.fields);
  if (!asked) return std::min(sign.length, sign.at_most);
  return std::chrono::round<Duration>(std::clamp<Seconds>(*asked, Seconds::zero(), sign.at_most));
}

}  // namespace weir::server::gateway
