#include "redis/records.hpp"

#include <type_traits>

#include "redis/script/bytes.hpp"

namespace weir::redis {
namespace {

class Writer {
 public:
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  std::string bytes;

 private:
  template <class Field>
  void put(const Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      ByteWriter(bytes).integer<8>(field);
    } else {
      put(field.size());
      bytes += field;
    }
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : in_(bytes) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

  std::uint64_t number() { return in_.integer<8>(); }

 private:
  template <class Field>
  void get(Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      field = static_cast<Field>(number());
    } else {
      field = in_.raw(number());
    }
  }

  ByteReader in_;
};

void pass_charge(auto& charge, auto& pass) {
  pass(charge.limit, charge.stem, charge.variant, charge.key.text, charge.key.tag, charge.cost, charge.lease,
       charge.receipt);
}

void pass_answer(auto& answer, auto& pass) {
  pass(answer.ticket.low, answer.ticket.high, answer.complete, answer.limit, answer.remaining, answer.reset_after,
       answer.paced);
}

}  // namespace

std::string Holdings::text() const {
  Writer write;
  write(policy, keeper, charges.size());
  for (const Charge& charge : charges) pass_charge(charge, write);
  return std::move(write.bytes);
}

Holdings Holdings::from(std::string_view text) {
  Reader read(text);
  Holdings holdings;
  read(holdings.policy, holdings.keeper);
  for (std::uint64_t left = read.number(); left > 0; --left) pass_charge(holdings.charges.emplace_back(), read);
  return holdings;
}

std::string FirstAnswer::text() const {
  Writer write;
  pass_answer(*this, write);
  return std::move(write.bytes);
}

FirstAnswer FirstAnswer::from(std::string_view text) {
  Reader read(text);
  FirstAnswer answer;
  pass_answer(answer, read);
  return answer;
}

std::string Notice::text() const {
  Writer write;
  write(kind);
  if (kind == Kind::call) {
    write(line.low, line.high);
  } else {
    write(ticket.low, ticket.high, settlement.outcome, settlement.unused, settlement.cost.value_or(-1),
          settlement.costs.size());
    for (const auto& [limit, cost] : settlement.costs) write(limit, cost);
    write(settlement.latency.value_or(Duration{-1}).count());
  }
  return std::move(write.bytes);
}

Notice Notice::from(std::string_view text) {
  Reader read(text);
  Notice notice;
  read(notice.kind);
  if (notice.kind == Kind::call) {
    read(notice.line.low, notice.line.high);
    return notice;
  }
  Settlement& settlement = notice.settlement;
  std::int64_t cost = 0;
  read(notice.ticket.low, notice.ticket.high, settlement.outcome, settlement.unused, cost);
  if (cost >= 0) settlement.cost = cost;
  for (std::uint64_t left = read.number(); left > 0; --left) {
    LimitCost& named = settlement.costs.emplace_back();
    read(named.limit, named.cost);
  }
  if (const Duration latency{static_cast<Duration::rep>(read.number())}; latency >= Duration::zero())
    settlement.latency = latency;
  return notice;
}

}  // namespace weir::redis
