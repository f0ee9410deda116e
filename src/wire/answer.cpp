#include "wire/answer.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>

#include "wire/pen.hpp"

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

void write_string(Pen& pen, std::string_view text) {
  if (!std::ranges::all_of(text, is_plain)) return append_string(pen.flush(), text);
  pen.text("\"").text(text).text("\"");
}

[[gnu::cold]] void append_shadow(std::string& out, const Decision& decision) {
  out += R"(,"shadow":[)";
  for (const std::string_view name : decision.shadow()) {
    append_string(out, name);
    out += ',';
  }
  out.back() = ']';
}

void close_answer(Pen& pen, bool degraded) {
  if (degraded) pen.text(R"(,"degraded":true)");
  pen.text("}").flush();
}

}  // namespace

void append_answer(std::string& out, const Decision& decision, std::string_view ticket, Duration lease) {
  Pen pen(out);
  const LimitInfo* limit = decision.limit();
  if (decision.allowed()) {
    pen.text(R"({"allowed":true)");
  } else {
    pen.text(R"({"allowed":false,"reason":")").text(to_string(decision.reason())).text("\"");
  }
  if (limit != nullptr) {
    write_string(pen.text(R"(,"limit":)"), limit->name);
    pen.text(R"(,"remaining":)").number(decision.remaining());
  }
  if (has_retry_time(decision.reason())) {
    pen.text(R"(,"retry_after_ms":)").number(whole_milliseconds(decision.retry_after()));
  }
  if (limit != nullptr) pen.text(R"(,"reset_after_ms":)").number(whole_milliseconds(decision.reset_after()));
  if (decision.paced()) pen.text(R"(,"delay_ms":)").number(whole_milliseconds(decision.delay()));
  if (!ticket.empty()) write_string(pen.text(R"(,"ticket":)"), ticket);
  if (lease > Duration::zero()) pen.text(R"(,"lease_ms":)").number(whole_milliseconds(lease));
  if (decision.shadowed()) append_shadow(pen.flush(), decision);
  close_answer(pen, decision.degraded());
}

void append_ok(std::string& out, bool ok, bool degraded) {
  close_answer(Pen(out).text(ok ? R"({"ok":true)" : R"({"ok":false)"), degraded);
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

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte > '~' || letter == '%') {
      encoded += {'%', digits[byte >> 4U], digits[byte & 15U]};
    } else {
      encoded += letter;
    }
  }
  return encoded;
}

void append_number(std::string& out, std::int64_t number) { Pen(out).number(number).flush(); }

}  // namespace weir::wire
