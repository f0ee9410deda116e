#include "replay/summary.hpp"

#include <iomanip>
#include <sstream>

#include "wire/answer.hpp"

namespace weir::replay {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted;
  wire::append_string(quoted, text);
  return quoted;
}

}  // namespace

void Summary::count(std::string_view policy, const Decision& decision) {
  if (decision.allowed()) {
    ++allowed;
    return;
  }
  ++refused;
  const std::string_view limit = decision.limit() == nullptr ? std::string_view() : decision.limit()->name;
  const std::tuple cause(policy, limit, decision.reason());
  auto found = refusals.find(cause);
  if (found == refusals.end()) found = refusals.emplace(cause, 0).first;
  ++found->second;
}

std::string Summary::json() const {
  std::ostringstream out;
  out << R"({"requests":)" << requests() << R"(,"allowed":)" << allowed << R"(,"refused":)" << refused
      << R"(,"other":)" << other << R"(,"skipped":)" << skipped << R"(,"late":)" << late << R"(,"refusals":[)";
  std::string_view separator;
  for (const auto& [cause, times] : refusals) {
    const auto& [policy, limit, reason] = cause;
    out << separator << R"({"policy":)" << json_string(policy);
    if (!limit.empty()) out << R"(,"limit":)" << json_string(limit);
    out << R"(,"reason":)" << json_string(to_string(reason)) << R"(,"count":)" << times << '}';
    separator = ",";
  }
  out << "]}\n";
  return out.str();
}

std::string Summary::text() const {
  std::ostringstream out;
  const auto width = static_cast<int>(std::to_string(requests() + other + skipped).size());
  const auto row = [&](std::int64_t number) -> std::ostream& { return out << std::setw(width) << number << "  "; };

  row(requests()) << "requests\n";
  row(allowed) << "allowed\n";
  row(refused) << "refused";
  if (refused > 0) {
    const double percent = 100 * static_cast<double>(refused) / static_cast<double>(requests());
    out << " (" << std::setprecision(3) << percent << "%)";
  }
  out << '\n';
  for (const auto& [cause, times] : refusals) {
    const auto& [policy, limit, reason] = cause;
    row(times) << "  " << policy << (limit.empty() ? "" : "/") << limit << ": " << to_string(reason) << '\n';
  }
  if (other > 0) row(other) << "other operations\n";
  if (skipped > 0) row(skipped) << "skipped\n";
  if (late > 0) row(late) << "  late\n";
  return out.str();
}

}  // namespace weir::replay
