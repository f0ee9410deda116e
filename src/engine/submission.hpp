#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/backend.hpp"
#include "weir/item.hpp"

namespace weir::detail {

/// Finds the rule for an item's numbers. Thread-safe.
class ItemRules {
 public:
  explicit ItemRules(Backend& backend) : backend_(backend) {}

  /// Throws InvalidRule, BadRequest or StoreFull.
  Claim claim_for(const Item& item);

 private:
  Backend& backend_;
  std::array<std::atomic<const Rule*>, 256> recent_{};
};

/// Turns some items into the turns that a store takes one after another, and their results into a statement.
/// The binding items that may charge share one turn, so they are all-or-nothing.
class Submission {
 public:
  enum class Op : std::uint8_t { peek, acquire, charge, refund };

  struct Turn {
    Op op = Op::peek;
    Order order;
    InlineList<std::size_t, bounds::max_items> items{};  ///< for each claim, the first item with its key
  };

  Submission(std::span<const Item> items, ItemRules& rules);

  /// False when there are no more.
  bool next(Turn& turn);
  /// With a decision for each of the turn's claims.
  void note(const Turn& turn, std::span<const Decision> decisions);
  Statement finish();

 private:
  using Set = std::uint32_t;  ///< a bit for each item
  enum class Stage : std::uint8_t { give_back, look, take, take_if_allowed, owe_if_over };

  struct Planned {
    Stage stage;
    Set items;
  };

  void plan(std::span<const Item> items);
  void add_claims(Set items, Turn& turn) const;
  [[nodiscard]] bool refused() const;

  InlineList<Claim, bounds::max_items> lines_;
  InlineList<Planned, 2 * bounds::max_items> planned_;
  std::size_t turns_ = 0;
  Statement statement_;
  Set over_ = 0;
  Set binding_ = 0;
  Set refunds_ = 0;
  Set alternatives_ = 0;
};

}  // namespace weir::detail
