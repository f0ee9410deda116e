#pragma once

#include <algorithm>

#include "memory/cell.hpp"
#include "memory/rule_book.hpp"
#include "system/spin.hpp"

namespace weir::detail {

/// A bucket's state, with the rule in whose ticks it is counted.
struct Written {
  const Rule* rule;
  Bucket::State state;

  [[nodiscard]] const Bucket& bucket() const { return *std::get_if<Bucket>(&rule->kernel); }
};

/// Brings a bucket through each reload since it was written: it drains at one rate until the change, and at the
/// next from then on.
inline Written carried_forward(Cell cell, const RuleBook& book, Micros now) {
  Written written{&book[writer_of(cell)], unpack(Bucket{}, cell)};
  for (const Rule* rule = written.rule; const Rule* heir = rule->successor.load(); rule = heir) {
    if (heir->info.count == 0) continue;  // it has no rate, so the last one goes on
    for (Backoff backoff; rule->succeeded_at.load() < 0;) backoff.wait();
    const Micros change = std::min(rule->succeeded_at.load(), now);
    const bool drained = written.bucket().level(written.state, change) == 0;
    written = {heir,
               drained ? 0 : std::get<Bucket>(heir->kernel).carried_from(written.bucket(), written.state, change)};
  }
  return written;
}

}  // namespace weir::detail
