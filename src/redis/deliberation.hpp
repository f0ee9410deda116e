#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/shared_backend.hpp"
#include "redis/node.hpp"

namespace weir::redis {

/// Takes one order through the places that count its limits, in turn: this node, its prefetched permits, and each
/// of Redis's tags. Once one refuses, the rest are only read, and what was taken goes back.
///
/// One thread at a time works on it, though not always the same one.
class Deliberation final : public detail::Inquiry {
 public:
  Deliberation(Node& node, const detail::Order& order, const Request& request, detail::Caller caller);
  /// For Items, with each claim's key.
  Deliberation(Node& node, const detail::Order& order, std::span<const std::string_view> keys);
  Deliberation(const Deliberation&) = delete;
  Deliberation& operator=(const Deliberation&) = delete;
  ~Deliberation() override = default;

  void begin() override;
  /// For Items, once it has answered: one for each claim.
  [[nodiscard]] detail::InlineList<Decision, bounds::max_items> decisions() const;

 private:
  using Tags = detail::InlineList<Tag, bounds::max_limits + 1>;  ///< one may have only a memo
  using Claims = detail::InlineList<detail::Claim, bounds::max_limits>;

  enum class Place : std::uint8_t {
    node,
    stock,
    redis,
    share,  ///< Redis has failed, so this node's share of the limit stands in
    nowhere
  };

  /// One claim, and how it has fared.
  struct Part {
    [[nodiscard]] const SharedRule& rule() const { return SharedRule::of(*claim.rule); }
    [[nodiscard]] bool is_local() const { return place == Place::node || place == Place::share; }

    detail::Claim claim;
    Place place;
    KeyName name{};
    bool first_in_line = false;
    std::optional<detail::Finding> finding{};
    Standing standing_after{};
    bool taken = false;  ///< charged, drawn or set aside
    bool maybe_taken = false;
    bool behind_other_nodes = false;
    bool bypassed_stock = false;
    Micros delay_known = 0;  ///< when its lease was set
    Receipt receipt{};
    Drawn drawn{};
  };

  // planning.cpp: where to ask.

  void plan(const Request& request);
  static Tags tags_of(std::span<const Part> parts);
  void order_tags();
  void draw_ticket();
  [[nodiscard]] Place place_for(const SharedRule& rule) const;

  // deliberation.cpp: asking.

  bool refused_lately();
  [[nodiscard]] bool can_refuse_alone() const;
  void examine_here(Place place);
  void go_on();
  /// False if the answer will come later.
  bool draw(Part& part);
  [[nodiscard]] Draw draw_for(const Part& part) const;
  void tell_prefetcher(const Part& part, const Reading& reading);
  void note_drawn(Part& part, const Drawn& drawn);
  void ask(Tag tag, bool last);
  void note_answer(Fate fate);
  void note(Part& part, const detail::Finding& finding);
  /// Does what the policy says for a part that Redis has not decided.
  void fall_back(Part& part);

  // conclusion.cpp: answering.

  void conclude();
  void note_setback(const detail::Judgement& judgement);
  void weigh(detail::Judgement& judgement) const;
  void give_back();
  void note_room();
  void review_places();

  // granting.cpp: keeping a grant.

  bool grant(detail::Judgement& judgement);
  bool record_here(detail::Transcript& transcript);
  void hand_over(detail::Holder holder, detail::Grant* local);

  // repeats.cpp: requests with an id.

  void remember();
  bool recall_here();
  void recall(std::string_view memo);
  void answer_again(const detail::Ruling& first, std::string_view limit);
  [[nodiscard]] const SharedRule* rule_named(std::string_view limit) const;

  /// A waiter that is first for several keys keeps its place for each until it has them all.
  [[nodiscard]] bool keeps_places() const { return places.size() > 1; }
  [[nodiscard]] std::size_t enforced() const { return parts_.size() - terms_.shadows; }
  [[nodiscard]] bool is_shadow(const Part& part) const { return &part >= parts_.data() + enforced(); }
  [[nodiscard]] bool acquiring() const { return terms_.action == detail::Action::acquire; }
  [[nodiscard]] Tenant tenant() const { return {ticket_, terms_.holder == detail::Holder::permit}; }
  [[nodiscard]] Micros lease_of(const Part& part) const;
  [[nodiscard]] Charge charge_of(const Part& part) const;
  [[nodiscard]] Holdings holdings(std::optional<Tag> filing) const;
  [[nodiscard]] bool touched_redis() const;
  [[nodiscard]] bool keeps_count() const;
  Claims release_set_aside();
  [[nodiscard]] Micros ticket_life() const;
  [[nodiscard]] Micros shortest_life() const;

  Node& node_;
  detail::Terms terms_;
  Priority priority_ = Priority::normal;
  bool blocking_ = false;
  bool may_skip_ = true;  ///< one limit's refusal is answer enough
  std::vector<Part> parts_;
  std::string policy_;  ///< only if there will be holdings
  std::optional<detail::Fingerprint> id_;
  std::string digest_;
  std::shared_ptr<detail::Witness> witness_;

  bool holds_ = false;       ///< a grant has slots or a cost to settle
  bool refundable_ = false;  ///< a grant may have to be settled or cancelled
  Ticket ticket_;
  Tags tags_;
  std::size_t next_part_ = 0;
  std::size_t next_tag_ = 0;
  Decide step_;
  Micros asked_at_ = 0;
  std::shared_ptr<Promise> self_;  ///< until it has answered

  Micros delay_ = 0;
  bool refused_ = false;
  bool degraded_ = false;
  bool denied_ = false;
  bool recorded_ = false;  ///< in this node's own store
  bool filed_ = false;     ///< Redis has the ticket's record and the memo
};

}  // namespace weir::redis
