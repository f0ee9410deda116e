#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "replay/printable.hpp"
#include "replay/summary.hpp"

namespace weir::replay {
namespace {

constexpr std::size_t keys_in_text = 5;

std::string time_text(Time time) {
  return fmt::format("{:%F %T}", fmt::gmtime(time.time_since_epoch() / std::chrono::seconds{1}));
}

std::string requests_text(std::int64_t count) { return fmt::format("{} request{}", count, count == 1 ? "" : "s"); }

class TextWriter {
 public:
  explicit TextWriter(const Results& results)
      : width_(std::to_string(results.requests() + results.other + results.skipped).size()) {}

  void line(std::string_view text) { out.append(printable(text)).append("\n"); }
  void row(std::int64_t number, std::string_view text) { line(fmt::format("{:>{}}  {}", number, width_, text)); }
  void row_unless_zero(std::int64_t number, std::string_view text) {
    if (number > 0) row(number, text);
  }

  void counts(const Results& results) {
    row(results.allowed, "allowed");
    row_unless_zero(results.unrouted, "  on no route with a policy");
    row_unless_zero(results.delayed, "  after a delay");
    row(results.refused,
        results.refused == 0 ? "refused" : "refused (" + share_text(results.refused, results.requests()) + ")");
    for (const auto& [cause, times] : results.refusals) {
      const auto& [policy, limit, reason] = cause;
      row(times, fmt::format("  {}{}{}: {}", policy, limit.empty() ? "" : "/", limit, to_string(reason)));
    }
    row_unless_zero(results.other, "other operations");
    row_unless_zero(results.skipped, "skipped");
  }

  void limits(const Results& results) {
    for (const LimitSummary& limit : results.limits) {
      if (limit.refused == 0 || (limit.by.empty() && !limit.shadow)) continue;
      const std::string name = limit.limit.empty() ? limit.policy + " blocked"
                               : limit.shadow ? limit.policy + "/" + limit.limit + ", a shadow, would have refused"
                                              : limit.policy + "/" + limit.limit + " refused";
      whom(fmt::format("{} {} ({})", name, requests_text(limit.refused),
                       share_text(limit.refused, results.requests())),
           limit.affected, fmt::format(" by {}", fmt::join(limit.by, ", ")));
    }
  }

  void whom(const std::string& what, const Affected& affected, std::string_view by) {
    line("");
    line(affected.top.empty() ? what : fmt::format("{}, from {}{}:", what, keys_text(affected, "key"), by));
    for (const auto& key : std::span(affected.top).first(std::min(affected.top.size(), keys_in_text))) {
      row(key.count, key.requests == 0 ? key.text : fmt::format("of {:<{}}  {}", key.requests, width_, key.text));
    }
    if (affected.undercount > 0) {
      line(fmt::format("The list is approximate, as so many keys were refused: a count may be up to {} short.",
                       affected.undercount));
    }
  }

  void notes(std::span<const std::string> notes) {
    if (!notes.empty()) line("");
    for (const std::string& note : notes) line("Note: " + note);
  }

  void comparison(const Comparison& other, const Results& first) {
    line("");
    line("With " + other.rules + ":");
    counts(other.results);
    const auto change = [&](const Comparison::Change& changed, const char* how) {
      if (changed.requests > 0) whom(requests_text(changed.requests) + how, changed.affected, "");
    };
    change(other.newly_refused, " newly refused");
    change(other.newly_allowed, " newly allowed");
    if (other.newly_refused.requests + other.newly_allowed.requests == 0) line("No request's verdict changes.");
    std::vector<std::string> new_notes = other.results.notes;
    std::erase_if(new_notes, [&](const std::string& note) { return std::ranges::count(first.notes, note) > 0; });
    Results shadows = other.results;
    std::erase_if(shadows.limits, [](const LimitSummary& limit) { return !limit.shadow; });
    limits(shadows);
    notes(new_notes);
  }

  std::string out;

 private:
  std::size_t width_;
};

}  // namespace

std::string share_text(std::int64_t part, std::int64_t whole) {
  const double percent = whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (part > 0 && percent < 0.001) return "under 0.001%";
  return part < whole && percent > 99.9 ? "over 99.9%" : fmt::format("{:.3g}%", percent);
}

std::string keys_text(const Affected& affected, std::string_view noun) {
  const char* about = affected.keys_estimated ? "about " : "";
  const char* plural = std::max(affected.keys, affected.all_keys) == 1 ? "" : "s";
  if (affected.all_keys == 0) return fmt::format("{}{} {}{}", about, affected.keys, noun, plural);
  return fmt::format("{}{} of {} {}{} ({})", about, affected.keys, affected.all_keys, noun, plural,
                     share_text(affected.keys, affected.all_keys));
}

std::string summary_text(const Summary& summary) {
  const Results& results = summary.results;
  const Traffic& traffic = summary.traffic;
  TextWriter writer(results);
  writer.row(results.requests(),
             traffic.steps.empty()
                 ? "requests"
                 : fmt::format("requests, from {} to {} UTC", time_text(traffic.first), time_text(traffic.last)));
  writer.counts(results);
  writer.row_unless_zero(summary.late, "  late");
  writer.limits(results);
  writer.notes(results.notes);
  if (summary.comparison) writer.comparison(*summary.comparison, results);
  return writer.out;
}

}  // namespace weir::replay
