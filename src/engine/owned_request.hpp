#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/request.hpp"

namespace weir::detail {

/// A copy of a request and its text, for as long as it waits.
class OwnedRequest {
 public:
  explicit OwnedRequest(const Request& request)
      : policy_(request.policy),
        id_(request.id),
        cost_(request.cost),
        hold_(request.hold),
        priority_(request.priority) {
    attrs_.reserve(request.attrs.size());
    for (const auto& [name, value] : request.attrs) attrs_.emplace_back(name, value);
    for (const auto& [limit, cost] : request.costs) costs_.emplace_back(limit, cost);
  }

  [[nodiscard]] Request view() const {
    Request request{.policy = policy_, .cost = cost_, .hold = hold_, .id = id_, .priority = priority_};
    for (const auto& [name, value] : attrs_) request.attrs.emplace_back(name, value);
    for (const auto& [limit, cost] : costs_) request.costs.emplace_back(limit, cost);
    return request;
  }

 private:
  std::string policy_;
  std::string id_;
  std::vector<std::pair<std::string, std::string>> attrs_;
  std::vector<std::pair<std::string, std::int64_t>> costs_;
  std::optional<std::int64_t> cost_;
  std::optional<Duration> hold_;
  Priority priority_;
};

}  // namespace weir::detail
