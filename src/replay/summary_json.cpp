#include <fmt/format.h>

#include "replay/printable.hpp"
#include "replay/summary.hpp"
#include "web/files.hpp"
#include "wire/answer.hpp"

namespace weir::replay {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted;
  wire::append_string(quoted, text);
  return quoted;
}

template <class Items, class Write>
std::string json_list(const Items& items, Write write) {
  std::string list = "[";
  for (const auto& item : items) list.append(list.size() > 1 ? "," : "").append(write(item));
  return list + "]";
}

std::string policy_and_limit(std::string_view policy, std::string_view limit) {
  return R"("policy":)" + json_string(policy) + (limit.empty() ? "" : R"(,"limit":)" + json_string(limit));
}

std::string affected_fields(const Affected& affected) {
  const auto key_json = [](const Affected::Key& key) {
    return fmt::format(R"({{"key":{},"count":{}{}}})", json_string(key.text), key.count,
                       key.requests == 0 ? "" : fmt::format(R"(,"requests":{})", key.requests));
  };
  return fmt::format(R"("keys":{}{},"keys_estimated":{},"top":{},"top_undercount":{})", affected.keys,
                     affected.all_keys == 0 ? "" : fmt::format(R"(,"all_keys":{})", affected.all_keys),
                     affected.keys_estimated, json_list(affected.top, key_json), affected.undercount);
}

std::string results_fields(const Results& results) {
  const auto refusal_json = [](const auto& refusal) {
    const auto& [policy, limit, reason] = refusal.first;
    return fmt::format(R"({{{},"reason":"{}","count":{}}})", policy_and_limit(policy, limit), to_string(reason),
                       refusal.second);
  };
  const auto limit_json = [](const LimitSummary& limit) {
    return fmt::format(R"({{{},"shadow":{},"tried":{},"refused":{},"by":{},{}}})",
                       policy_and_limit(limit.policy, limit.limit), limit.shadow, limit.tried, limit.refused,
                       json_list(limit.by, json_string), affected_fields(limit.affected));
  };
  return fmt::format(
      R"("requests":{},"allowed":{},"refused":{},"other":{},"skipped":{},"unrouted":{},"delayed":{},)"
      R"("refusals":{},"limits":{},"notes":{})",
      results.requests(), results.allowed, results.refused, results.other, results.skipped, results.unrouted,
      results.delayed, json_list(results.refusals, refusal_json), json_list(results.limits, limit_json),
      json_list(results.notes, json_string));
}

std::string comparison_json(const Comparison& other) {
  const auto change_json = [](const Comparison::Change& change) {
    return fmt::format(R"({{"requests":{},{}}})", change.requests, affected_fields(change.affected));
  };
  return fmt::format(R"({{"rules":{},{},"newly_refused":{},"newly_allowed":{}}})", json_string(other.rules),
                     results_fields(other.results), change_json(other.newly_refused),
                     change_json(other.newly_allowed));
}

double seconds_of(Time time) { return std::chrono::duration<double>(time.time_since_epoch()).count(); }

std::string summary_fields(const Summary& summary) {
  std::string fields = fmt::format(R"({},"late":{})", results_fields(summary.results), summary.late);
  if (const Traffic& traffic = summary.traffic; !traffic.steps.empty()) {
    fields += fmt::format(R"(,"from":{},"to":{})", seconds_of(traffic.first), seconds_of(traffic.last));
  }
  if (!summary.damage.empty()) fields += R"(,"incomplete":true)";
  if (summary.comparison) fields += R"(,"compare":)" + comparison_json(*summary.comparison);
  return fields;
}

}  // namespace

std::string summary_json(const Summary& summary) {
  return inert_json(fmt::format("{{{}}}\n", summary_fields(summary)));
}

std::string summary_html(const Summary& summary) {
  const auto step_json = [](const Traffic::Step& step) {
    return fmt::format("[{},{},{},{}]", step.allowed, step.refused, step.shadowed, step.refused_by_other);
  };
  const std::string data = inert_json(fmt::format(
      R"({{{},"rules":{},"recording":{},"traffic":{{"start":{},"step":{},"steps":{}}}}})", summary_fields(summary),
      json_string(summary.rules), json_string(summary.recording), seconds_of(summary.traffic.start),
      summary.traffic.step.count(), json_list(summary.traffic.steps, step_json)));
  return fmt::format(fmt::runtime(web::file("report.html")), fmt::arg("theme", web::file("theme.css")),
                     fmt::arg("style", web::file("report.css")), fmt::arg("data", data),
                     fmt::arg("charts", web::file("chart.min.js")), fmt::arg("script", web::file("report.js")));
}

}  // namespace weir::replay
