#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

#include "engine/backend.hpp"
#include "engine/hasher.hpp"
#include "engine/tally.hpp"
#include "memory/records.hpp"
#include "memory/rule_book.hpp"
#include "memory/table.hpp"
#include "weir/store.hpp"

namespace weir::detail {

/// A grant that was decided elsewhere, for MemoryBackend::record().
struct Transcript {
  /// A bit for each claim that only copies a charge in another store. It delays nothing and runs up no debt.
  std::uint32_t copies = 0;
  std::optional<Holder> holder{};
  Ticket ticket{};
  Micros life = 0;   ///< of that ticket
  Micros delay = 0;  ///< so far; a leaky bucket here may lengthen it

  InlineList<Standing, bounds::max_limits> standings{};  ///< filled in for each claim
  Grant* grant = nullptr;                                ///< filled in for a permit
};

/// The store in this process.
class MemoryBackend final : public LocalBackend {
 public:
  explicit MemoryBackend(const MemoryOptions& options, const Hasher& hasher = {});

  [[nodiscard]] const Timeline& timeline() const override { return time_; }
  [[nodiscard]] const Hasher& hasher() const override { return hasher_; }
  std::vector<const Rule*> adopt(std::span<const RuleSpec> specs) override;
  void decide(const Order& order, Judgement& judgement) override;
  void finish(Grant* grant, const Settlement* settlement, Freed& freed) override;
  bool release(Ticket ticket, const Settlement& settlement, Freed& freed) override;
  bool renew(Ticket ticket) override;
  void reset(std::span<const Claim> claims) override;
  void pause(std::span<const Claim> claims, Micros length) override;
  const Rule& intern(const RuleSpec& spec) override { return book_.intern(spec, hasher_); }
  Statement submit(Submission& submission) override;
  /// Gives an Item's cost back.
  void refund(const Claim& claim);

  /// Decides a single limit's order, whose permit will give its slot back by key and so needs no Grant.
  void decide_alone(const Order& order, Judgement& judgement) { decide_with_room(order, false, judgement); }

  // For a shared store, which decides in steps and keeps some counts here.

  const Rule& add_aside(const RuleSpec& spec) { return book_.add_aside(spec, hasher_); }
  /// What one claim would meet now.
  Finding examine(const Claim& claim, const Terms& terms);
  /// Charges the order whatever its limits say. False, and nothing changes, if there is no room.
  bool record(const Order& order, Transcript& transcript);
  /// `ruling.limit` is replaced by the info of `rule`, which may be null.
  void remember(Fingerprint id, const Ruling& ruling, const Rule* rule);
  std::optional<Ruling> recall(Fingerprint id);

  Table& table() { return table_; }
  [[nodiscard]] bool changed() const { return changed_; }
  [[nodiscard]] MemoryStats stats();
  StoreStats census() override;

 private:
  friend class SnapshotReader;
  friend class SnapshotWriter;

  /// Pauses are filed by group, so that a limit with none costs no lookup.
  static constexpr std::size_t pause_groups = 64;
  static std::size_t pause_group(const Rule& rule) { return rule.limit_salt.high % pause_groups; }
  static Fingerprint pause_key(const Claim& claim) {
    return claim.key ^ claim.rule->state_salt ^ claim.rule->limit_salt;
  }
  static Fingerprint ticket_key(Ticket ticket) { return {ticket.low, ticket.high}; }

  /// Call it with the changed slots still locked, so that a snapshot either waits for them or is told.
  void note_change() {
    if (!changed_.load()) changed_.store(true);
  }

  class Deliberation;
  void decide_with_room(const Order& order, bool record, Judgement& judgement);
  /// False, with nothing changed but `judgement`, if the order is unusual or another got in its way.
  bool decide_quickly(const Order& order, Judgement& judgement);
  [[nodiscard]] bool may_be_paused(const Rule& rule) const {
    return paused_until_[pause_group(rule)].load(std::memory_order_relaxed) != 0;
  }
  Micros paused_until(const Claim& claim);
  void note_pause(std::size_t group, Micros until);
  [[noreturn]] void throw_full();

  static void write_memo(Cell& cell, const Ruling& ruling, const Rule* rule, Moment at);
  [[nodiscard]] std::optional<Ruling> read_memo(Cell cell, Moment at) const;

  static Ticket new_ticket();
  /// Takes the grant, unless it throws.
  void file_ticket(Ticket ticket, std::unique_ptr<Grant>& grant, Micros expiry);
  static Grant* spare_grant();
  void check_cost_names(const Grant& grant, const Costs& costs) const;
  void settle(Grant& grant, const Settlement* settlement, Freed& freed);

  Timeline time_;
  Hasher hasher_;
  std::atomic<bool> changed_{false};
  std::atomic<bool> granted_{false};  ///< whether there has ever been a Grant, which a reset must then outdate
  std::atomic<std::uint64_t> resets_{0};
  std::array<std::atomic<Micros>, pause_groups> paused_until_{};
  RuleBook book_;
  Table table_;
  std::atomic<std::uint64_t> refused_full_{0};
  std::mutex saving_;
};

}  // namespace weir::detail
