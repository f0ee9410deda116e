#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "envoy/config.hpp"
#include "weir/item.hpp"

namespace weir::envoy {

/// Turns the descriptors of a query for an imported domain into items, and their statement into an answer.
class DescriptorItems {
 public:
  /// Fills in what `answer` owes to the rules alone. The items last until the next call. Throws BadRequest.
  std::span<const Item> prepare(const Query& query, const Node& domain, Answer& answer);
  void conclude(const Statement& statement, Answer& answer) const;
  /// Counts the call for the metrics, once.
  void count(const Statement& statement) const;
  void count(Reason reason, std::string_view limit = {}) const;

 private:
  /// One for each descriptor.
  struct Line {
    std::string key;
    const Rule* rule = nullptr;  ///< only while preparing, since a reload may free it
    std::optional<Algorithm> window;
    std::optional<std::size_t> item;
    std::string label;
    bool shadow = false;
    std::shared_ptr<const Metadata> metadata;
  };

  void match(const Query& query, const Node& domain);
  void drop_replaced();
  [[nodiscard]] std::chrono::seconds retry_after(const Statement& statement) const;

  std::string domain_;
  std::vector<Line> lines_;
  std::vector<Item> items_;
};

/// In whole seconds, rounded up. Zero if no wait is known to help.
std::chrono::seconds retry_after_of(const Decision& refusal);

}  // namespace weir::envoy
