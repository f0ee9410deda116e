#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "weir/request.hpp"
#include "wire/field.hpp"

namespace weir::wire {

enum class Op : std::uint8_t { acquire, peek, charge, reset, pause, release, renew };

inline constexpr auto op_names =
    std::to_array<std::string_view>({"acquire", "peek", "charge", "reset", "pause", "release", "renew"});

constexpr std::string_view to_string(Op op) { return op_names[static_cast<std::size_t>(op)]; }
/// Whether it acts on a ticket rather than a policy.
constexpr bool takes_ticket(Op op) { return op == Op::release || op == Op::renew; }

/// One operation, checked. It views the text that it was decoded from.
struct Call {
  Op op = Op::acquire;
  Request request;  ///< its policy is empty if none was given
  Duration wait{};
  Duration length{};  ///< of a pause
  std::string_view limit;
  std::string_view ticket;
  Outcome outcome = Outcome::ok;
  std::optional<Duration> latency;
  std::string_view at;  ///< as written; empty if not given
  std::string_view as;

  [[nodiscard]] Selection selection() const { return {request.policy, request.attrs, limit}; }
  [[nodiscard]] Settlement settlement() const {
    return {.outcome = outcome, .cost = request.cost, .costs = request.costs, .latency = latency};
  }
  /// A connection's plain acquires and peeks may be on their way to the store together. Anything else goes alone,
  /// so that it sees what came before it and is seen by what follows.
  [[nodiscard]] bool goes_alone() const { return op != Op::peek && (op != Op::acquire || wait > Duration::zero()); }
};

/// Builds a call from fields, without allocating. The call lasts until the next is begun. Throws BadRequest.
class Decoder {
 public:
  /// A replay's event, which may also have `op`, `at` and `as`.
  const Call& decode_event(Fields fields);
  /// An item of a batch: an acquire that names its policy and does not wait.
  const Call& decode_item(Fields fields);

  /// Starts a call whose parts come from a path, a query and a body.
  void begin(Op op, std::string_view policy);
  /// A name is a word of the request, `costs.LIMIT`, or else an attribute.
  void add_pair(std::string_view name, std::string_view value);
  /// These may say again what the path and the pairs said, but may not contradict them.
  void add_body(Fields fields);
  const Call& finish();

 private:
  using Words = unsigned;

  void start(Op op, Words allowed);
  void add(const Field& field);
  void set(Word word, std::string_view text);
  void add_attribute(std::string_view name, std::string_view value);
  void add_cost(std::string_view limit, std::string_view text);
  [[nodiscard]] std::int64_t read_cost(std::string_view text) const;
  void require(Word word) const;

  Call call_;
  Words allowed_ = 0;
  Words given_ = 0;
  std::array<std::string_view, word_names.size()> texts_;
  // What was given before the body began.
  Words earlier_words_ = 0;
  std::size_t earlier_attrs_ = 0;
  std::size_t earlier_costs_ = 0;
};

}  // namespace weir::wire
