#include "wire/answer.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <chrono>

namespace weir::wire {
namespace {

bool is_plain(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x20 && byte < 0x80 && letter != '"' && letter != '\\';
}

/// Appends the character at the front of `text`, which is not plain, and returns how many bytes it took.
std::size_t append_special(std::string& out, std::string_view text) {
  namespace utf = boost::locale::utf;
  const auto* next = text.begin();
  const utf::code_point character = utf::utf_traits<char>::decode(next, text.end());
  if (character == utf::illegal || character == utf::incomplete) {
    out += "\\ufffd";
    return 1;
  }
  if (character < 0x20) {
    constexpr std::string_view digits = "0123456789abcdef";
    out += {'\\', 'u', '0', '0', digits[character >> 4U], digits[character & 15U]};
  } else {
    if (character < 0x80) out += '\\';
    out.append(text.begin(), next);
  }
  return next - text.begin();
}

void append_milliseconds(std::string& out, std::string_view key, Duration length) {
  out += key;
  append_number(out, std::chrono::ceil<std::chrono::milliseconds>(length).count());
}

[[gnu::cold]] void append_shadow(std::string& out, const Decision& decision) {
  out += R"(,"shadow":[)";
  for (const std::string_view name : decision.shadow()) {
    append_string(out, name);
    out += ',';
  }
  out.back() = ']';
}

void close_answer(std::string& out, bool degraded) {
  if (degraded) out += R"(,"degraded":true)";
  out += '}';
}

}  // namespace

void append_answer(std::string& out, const Decision& decision, std::string_view ticket, Duration lease) {
  if (decision.allowed()) {
    out += R"({"allowed":true)";
  } else {
    out += R"({"allowed":false,"reason":")";
    out += to_string(decision.reason());
    out += '"';
  }
  if (decision.limit() != nullptr) {
    out += R"(,"limit":)";
    append_string(out, decision.limit()->name);
    out += R"(,"remaining":)";
    append_number(out, decision.remaining());
  }
  if (has_retry_time(decision.reason())) {
    append_milliseconds(out, R"(,"retry_after_ms":)", decision.retry_after());
  }
  if (decision.limit() != nullptr) append_milliseconds(out, R"(,"reset_after_ms":)", decision.reset_after());
  if (decision.paced()) append_milliseconds(out, R"(,"delay_ms":)", decision.delay());
  if (!ticket.empty()) {
    out += R"(,"ticket":)";
    append_string(out, ticket);
  }
  if (lease > Duration::zero()) append_milliseconds(out, R"(,"lease_ms":)", lease);
  if (decision.shadowed()) append_shadow(out, decision);
  close_answer(out, decision.degraded());
}

void append_ok(std::string& out, bool ok, bool degraded) {
  out += ok ? R"({"ok":true)" : R"({"ok":false)";
  close_answer(out, degraded);
}

void append_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(append_special(out, text));
  }
  out += '"';
}

void append_number(std::string& out, std::int64_t number) {
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  out.append(digits.data(), end - digits.data());
}

}  // namespace weir::wire
