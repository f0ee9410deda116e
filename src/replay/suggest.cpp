#include "replay/suggest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/request_checks.hpp"
#include "replay/caller.hpp"
#include "replay/peaks.hpp"
#include "replay/printable.hpp"
#include "replay/spool.hpp"
#include "text/duration_text.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/detail/kernel.hpp"
#include "wire/answer.hpp"

namespace weir::replay {
namespace {

constexpr std::string_view usual_policy = "default";
constexpr std::size_t max_suggested_policies = 100;

struct DraftLimit {
  std::string name;
  std::string terms;  ///< in YAML
  std::string reason{};
};
using Draft = std::map<std::string, std::vector<DraftLimit>>;  ///< by policy

/// The traffic of one policy.
struct Observed {
  Peaks peaks;
  std::int64_t requests = 0;
  bool some_lack_key = false;
};

std::string yaml_word(std::string_view text) {
  const auto is_plain = [](char letter) { return (letter >= 'a' && letter <= 'z') || letter == '_'; };
  if (!text.empty() && text != "null" && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted;
  wire::append_string(quoted, text);
  return inert_json(quoted);
}

std::string yaml_words(const std::vector<std::string>& words) {
  std::vector<std::string> written(words.size());
  std::ranges::transform(words, written.begin(), yaml_word);
  return words.size() == 1 ? written.front() : fmt::format("[{}]", fmt::join(written, ", "));
}

/// Policies cannot share a count, so each gets the part of the total that it has of the requests.
DraftLimit total_for(const std::string& capacity, std::int64_t requests = 1, std::int64_t of_all = 1) {
  const detail::Rate rate = detail::parse_rate(capacity);
  if (rate.count == 0) throw BadRequest("--capacity must be above 0");
  const auto quarters =
      std::max<std::int64_t>(static_cast<std::int64_t>(detail::Wide{3} * rate.count * requests / of_all), 1);
  constexpr std::array fractions{"", ".25", ".5", ".75"};
  std::string terms =
      fmt::format("token_bucket: {}{}/{}", quarters / 4, fractions[quarters % 4], detail::period_text(rate.period));
  if (quarters % 4 != 0) terms += fmt::format(", burst: {}", (quarters / 4) + 1);
  const std::string part =
      requests == of_all ? ""
                         : " This policy has " + share_text(requests, of_all) + " of the requests, and so of that.";
  return {"total", terms, "75% of the capacity, " + capacity + "." + part};
}

std::vector<DraftLimit> limits_for(const Observed& observed, const Wishes& wishes, std::int64_t all_requests) {
  std::vector<DraftLimit> limits;
  for (const auto& [count, period, usual_peak, within] : observed.peaks.proposals()) {
    const char* unit = period.count() == 1 ? "second" : period.count() == 60 ? "minute" : "hour";
    limits.push_back({fmt::format("per_{}", unit),
                      fmt::format("token_bucket: {}/{}, per: {}{}", count, detail::period_text(period),
                                  yaml_words(wishes.per), observed.some_lack_key ? ", if_missing: skip" : ""),
                      fmt::format("{} of clients stayed within {} in their busiest {}.",
                                  share_text(within, observed.peaks.clients()), usual_peak, unit)});
  }
  if (!wishes.capacity.empty()) limits.push_back(total_for(wishes.capacity, observed.requests, all_requests));
  return limits;
}

std::string comment(std::string_view indent, const std::string& text) {
  return fmt::format("{}# {}\n", indent, printable(text));
}

std::string finding_for(const Results& results, const std::string& policy, const std::string& name) {
  const LimitSummary& limit = *std::ranges::find_if(
      results.limits, [&](const LimitSummary& each) { return each.policy == policy && each.limit == name; });
  return fmt::format("Would have refused {} of {} requests ({}), from {}.", limit.refused, results.requests(),
                     share_text(limit.refused, results.requests()), keys_text(limit.affected, "client"));
}

/// With comments, once there are results.
std::string rules_text(const Draft& draft, const Wishes& wishes, const Results* results = nullptr) {
  std::string text = "policies:\n";
  for (const auto& [policy, limits] : draft) {
    text += fmt::format("  {}:\n    limits:\n", yaml_word(policy));
    for (const DraftLimit& limit : limits) {
      if (results != nullptr) {
        text += comment("      ", limit.reason) + comment("      ", finding_for(*results, policy, limit.name));
      }
      text += fmt::format("      {}: {{{}}}\n", limit.name, limit.terms);
    }
  }
  if (!wishes.trusted_proxies.empty()) text += "trusted_proxies: " + yaml_words(wishes.trusted_proxies) + "\n";
  return text;
}

/// Rules that ask the recording for the same columns as the final ones will.
Rules trial_rules(const Wishes& wishes) {
  std::vector<DraftLimit> limits{{"client", "token_bucket: 1/s, per: " + yaml_words(wishes.per)}};
  if (!wishes.capacity.empty()) limits.push_back(total_for(wishes.capacity));
  try {
    return parse_rules(rules_text({{std::string(usual_policy), limits}}, wishes), "");
  } catch (const InvalidRule& error) {
    const std::string_view message = error.what();
    throw BadRequest(std::string(message.substr(message.find(' ') + 1)));
  }
}

class Observer {
 public:
  Observer(const Wishes& wishes, Recording& recording)
      : per_(wishes.per), rules_(trial_rules(wishes)), caller_(make_caller(rules_, "", recording)) {}

  void take(const Event& event) {
    if (event.kind == Event::Kind::broken) return;
    try {
      const wire::Call& call = *caller_->call_for(event);
      if (call.op == wire::Op::acquire) observe(call.request, event.at);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the second reading reports it
    }
  }

  std::map<std::string, Observed, std::less<>> policies;

 private:
  void observe(const Request& request, Time at) {
    auto found = policies.find(request.policy);
    if (found == policies.end()) {
      if (policies.size() == max_suggested_policies) return;
      Policy{std::string(request.policy), rules_.policies.front().limits}.validate();
      found = policies.try_emplace(std::string(request.policy)).first;
    }
    ++found->second.requests;
    const auto given = [&](const std::string& name) {
      return detail::find_attribute(request.attrs, name) != nullptr;
    };
    if (std::ranges::all_of(per_, given)) {
      found->second.peaks.add(hash_of_key(per_, request.attrs), at, request.cost.value_or(1));
    } else {
      found->second.some_lack_key = true;
    }
  }

  std::vector<std::string> per_;
  Rules rules_;
  std::unique_ptr<Caller> caller_;
};

std::vector<std::string> cautions(const Observer& observer, const Results& results) {
  std::vector<std::string> notes;
  for (const auto& [policy, observed] : observer.policies) {
    if (observed.peaks.clients() >= clients_to_tell_outliers) continue;
    notes.push_back(policy + " has too few clients to tell what is usual, so its limits fit the busiest");
  }
  for (const auto& [cause, count] : results.refusals) {
    const auto& [policy, limit, reason] = cause;
    if (reason != Reason::never) continue;
    notes.push_back(
        fmt::format("{} of the refused cost more than {}/{} holds, and would never pass; raise its burst", count,
                    policy, limit));
  }
  return notes;
}

}  // namespace

std::string suggest(Recording& recording, const Wishes& wishes, const Options& options) {
  Observer observer(wishes, recording);
  Spool spool;
  std::string first_problem;
  const std::int64_t late = feed_from(recording)([&](const Event& event) {
    if (event.kind == Event::Kind::broken && first_problem.empty()) {
      first_problem = fmt::format("; line {}: {}", event.line, event.parts.front());
    }
    observer.take(event);
    spool.add(event);
  });

  std::erase_if(observer.policies, [](const auto& each) { return each.second.peaks.empty(); });
  std::int64_t all_requests = 0;
  for (const auto& [policy, observed] : observer.policies) all_requests += observed.requests;
  Draft draft;
  for (const auto& [policy, observed] : observer.policies)
    draft[policy] = limits_for(observed, wishes, all_requests);
  if (draft.empty()) throw Unusable(fmt::format("no request has {}{}", yaml_words(wishes.per), first_problem));

  const Summary summary = run(parse_rules(rules_text(draft, wishes)), recording, options, [&](const auto& sink) {
    spool.play(sink);
    return late;
  });
  const Results& results = summary.results;
  std::string text =
      comment("", fmt::format("Suggested from {}. Together, these limits would have refused {} of its {} "
                              "requests ({}).",
                              options.origin, results.refused, results.requests(),
                              share_text(results.refused, results.requests())));
  if (results.skipped > 0) text += comment("", fmt::format("Lines skipped: {}.", results.skipped));
  for (const std::string& note : results.notes) text += comment("", "Note: " + note);
  for (const std::string& note : cautions(observer, results)) text += comment("", "Note: " + note);
  return text + rules_text(draft, wishes, &results);
}

}  // namespace weir::replay
