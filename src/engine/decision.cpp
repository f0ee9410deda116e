#include "weir/decision.hpp"

#include <array>
#include <bit>
#include <charconv>

#include "text/words.hpp"

namespace weir {
namespace {

constexpr std::size_t high_digits = 8;
constexpr std::size_t ticket_digits = 24;

template <class Number>
bool read_hex(std::string_view digits, Number& number) {
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return error == std::errc{} && end == digits.data() + digits.size();
}

std::string describe(const Decision& decision) {
  std::string text = "refused (" + std::string(to_string(decision.reason())) + ")";
  if (decision.limit() != nullptr && !decision.limit()->name.empty()) {
    text += " by limit " + detail::quote(decision.limit()->name);
  }
  if (decision.retry_after() > Duration::zero()) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(decision.retry_after());
    text += "; retry in " + std::to_string(wait.count()) + " ms";
  }
  return text;
}

}  // namespace

std::string_view to_string(Reason reason) {
  constexpr std::array<std::string_view, 10> names{
      "none", "never", "paused", "rate", "busy", "blocked", "breaker_open", "overload", "store_down", "cancelled"};
  return names.at(static_cast<std::size_t>(reason));
}

std::vector<std::string_view> Decision::shadow() const {
  std::vector<std::string_view> names;
  for (std::uint32_t rest = ruling_.shadow; rest != 0; rest &= rest - 1)
    names.emplace_back(ruling_.shadow_names[std::countr_zero(rest)]);
  return names;
}

std::string Ticket::text() const {
  std::string digits(ticket_digits, '0');
  for (std::size_t place = 0; place < ticket_digits; ++place) {
    const std::uint64_t bits = place < 16 ? low >> (4 * place) : high >> (4 * (place - 16));
    digits[ticket_digits - 1 - place] = "0123456789abcdef"[bits & 15U];
  }
  return digits;
}

Ticket Ticket::parse(std::string_view text) {
  Ticket ticket;
  const bool valid = text.size() == ticket_digits && read_hex(text.substr(0, high_digits), ticket.high) &&
                     read_hex(text.substr(high_digits), ticket.low);
  return valid ? ticket : Ticket{};
}

Refused::Refused(const Decision& decision)
    : Error(describe(decision)), reason_(decision.reason()), retry_after_(decision.retry_after()) {}

void Refused::raise(const Decision& decision) {
  if (decision.reason() == Reason::rate) throw TooFast(decision);
  if (decision.reason() == Reason::busy) throw Busy(decision);
  if (decision.reason() == Reason::breaker_open) throw BreakerOpen(decision);
  throw Refused(decision);
}

}  // namespace weir
