#include "server/resp/throttle.hpp"

#include <charconv>
#include <chrono>
#include <string>

#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "wire/item_counts.hpp"

namespace weir::server::resp {
namespace {

using std::chrono::seconds;

[[noreturn]] void reject(const std::string& cause) { throw Rejection("Cell error: " + cause); }

std::int64_t read_integer(std::string_view text) {
  const char* start = text.data() + (text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(start, text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) {
    reject("Couldn't parse as integer: " + detail::quote(text));
  }
  return number;
}

Algorithm make_bucket(std::int64_t max_burst, std::int64_t count, std::int64_t period) {
  constexpr const char* zero_rate = "Zero rates are not supported";
  if (count == 0 || period == 0) reject(zero_rate);
  if (period < 0 || period > std::chrono::floor<seconds>(bounds::max_period).count()) {
    reject("period must be from 1 second to 366 days");
  }
  if (count > period * std::nano::den) reject(zero_rate);  // redis-cell's interval is whole nanoseconds
  if (count < 0 || count > bounds::max_count) reject("count must be from 1 to 10^12");
  if (max_burst < -1 || max_burst >= bounds::max_count) reject("max_burst must be from -1 to 10^12 - 1");
  try {
    Algorithm bucket = token_bucket(count, seconds{period}).burst(max_burst + 1);
    bucket.validate();
    return bucket;
  } catch (const InvalidRule& error) {
    reject(error.what());
  }
}

/// Rounded up, except that less than a millisecond counts for nothing.
std::int64_t whole_seconds(Duration length) { return (length + std::chrono::milliseconds{999}) / seconds{1}; }

}  // namespace

Item ThrottleReader::read(Words words, std::string_view space) {
  const Numbers numbers{read_integer(words[2]), read_integer(words[3]), read_integer(words[4])};
  const std::int64_t quantity = words.size() > 5 ? read_integer(words[5]) : 1;
  if (!bucket_ || numbers != numbers_) {
    bucket_ = make_bucket(numbers[0], numbers[1], numbers[2]);
    numbers_ = numbers;
  }
  if (quantity < -bounds::max_count || quantity > bounds::max_count)
    reject("quantity must be from -10^12 to 10^12");
  if (words[1].size() > bounds::max_value) reject("a key may be 4096 bytes long at most");
  return {.space = space, .key = words[1], .algorithm = &*bucket_, .cost = quantity};
}

void ThrottleReply::operator()(const Statement& statement, Writer out) const {
  const Decision& decision = statement.items.front();
  static wire::ItemCounts& counts = wire::ItemCounts::of("CL.THROTTLE");
  if (cost_ > 0) counts.add(decision.reason());
  if (decision.reason() == Reason::overload) throw StoreFull("the store has no room for another key");
  const bool limited = !decision.allowed() && cost_ != 0;
  const bool can_retry = limited && decision.reason() != Reason::never;
  out.integers<5>({limited ? 1 : 0, limit_, decision.remaining(),
                   can_retry ? whole_seconds(decision.retry_after()) : -1, whole_seconds(decision.reset_after())});
}

}  // namespace weir::server::resp
