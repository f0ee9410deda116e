#include "wire/explanation.hpp"

#include "text/duration_text.hpp"
#include "wire/answer.hpp"

namespace weir::wire {
namespace {

using detail::duration_text;

constexpr auto use_names =
    std::to_array<std::string_view>({"applies", "other_condition", "other_hours", "lacks_attribute"});

const char* truth_text(bool value) { return value ? "true" : "false"; }

void append_numbers_in_force(std::string& out, const LimitExplanation& limit) {
  if (limit.override_index) append_number(out += R"(,"override":)", static_cast<int>(*limit.override_index));
  if (!limit.variant.empty()) append_string(out += R"(,"variant":)", limit.variant);
  if (limit.algorithm) {
    append_string(out += R"(,"kind":)", to_string(limit.algorithm->kind()));
    append_number(out += R"(,"size":)", limit.algorithm->size());
    append_string(out += R"(,"algorithm":)", algorithm_text(*limit.algorithm));
  }
  append_number(out += R"(,"withheld":)", limit.withheld);
}

void append_limit(std::string& out, const LimitExplanation& limit) {
  append_string(out += R"({"name":)", limit.name);
  append_string(out += R"(,"use":)", use_names[static_cast<std::size_t>(limit.use)]);
  out.append(R"(,"shadow":)").append(truth_text(limit.shadow));
  if (!limit.missing.empty()) append_string(out += R"(,"missing":)", limit.missing);
  if (limit.use == LimitExplanation::Use::applies) {
    append_numbers_in_force(out, limit);
    out += R"(,"key":{)";
    for (const auto& [name, value] : limit.key) {
      if (out.back() != '{') out += ',';
      append_string(out, name);
      append_string(out += ':', value);
    }
    append_answer(out += R"(},"standing":)", limit.standing, {});
  }
  out += '}';
}

}  // namespace

std::string algorithm_text(const Algorithm& algorithm) {
  std::string text = std::string(to_string(algorithm.kind())) + ": " + std::to_string(algorithm.count());
  if (algorithm.kind() != Algorithm::Kind::concurrency) text += '/' + detail::period_text(algorithm.period());
  const Algorithm::Options& options = algorithm.options();
  if (options.burst) text += ", burst: " + std::to_string(*options.burst);
  if (options.queue) text += ", queue: " + std::to_string(*options.queue);
  if (options.align == Align::first_request) text += ", align: first_request";
  if (options.margin) text += ", margin: " + duration_text(*options.margin);
  if (options.over) text += ", over: " + duration_text(*options.over);
  if (options.lease) text += ", lease: " + duration_text(*options.lease);
  return text;
}

void append_explanation(std::string& out, const Explanation& explanation) {
  out.append(R"({"blocked":)").append(truth_text(explanation.blocked));
  out.append(R"(,"exempt":)").append(truth_text(explanation.exempt));
  if (explanation.breaker) {
    append_string(out += R"(,"breaker":)", breaker_state_names[static_cast<std::size_t>(*explanation.breaker)]);
  }
  if (explanation.verdict) append_answer(out += R"(,"verdict":)", *explanation.verdict, {});
  out += R"(,"limits":[)";
  for (const LimitExplanation& limit : explanation.limits) {
    if (out.back() != '[') out += ',';
    append_limit(out, limit);
  }
  out += "]}";
}

}  // namespace weir::wire
