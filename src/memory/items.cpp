// Limits that come with the call.

#include "engine/submission.hpp"
#include "memory/account.hpp"
#include "memory/memory_backend.hpp"
#include "memory/transaction.hpp"

namespace weir::detail {

/// A charge of nothing gives the mark of the present window or moment.
void MemoryBackend::refund(const Claim& claim) {
  Transaction transaction(table_, time_);
  Transaction::Item& item = transaction.add(claim.key, form_of(claim.rule->kernel));
  Account account(*claim.rule, item.cell, transaction.lock_shards(), &book_);
  if (!item.present()) return;
  transaction.change(item, [&] { account.refund({claim.cost, claim.cost, account.commit(0)}, *claim.rule); });
  note_change();
}

Statement MemoryBackend::submit(Submission& submission) {
  for (Submission::Turn turn; submission.next(turn);) {
    Decision whole{Ruling{}};
    Judgement judgement{ruling_of(whole)};
    if (turn.op == Submission::Op::refund) {
      refund(turn.order.claims[0]);
    } else {
      decide(turn.order, judgement);
    }
    InlineList<Decision, bounds::max_items> decisions;
    for (const Claim& claim : turn.order.claims) {
      if (decisions.size() == judgement.deciding) {
        decisions.push_back(whole);
        continue;
      }
      const Finding finding = examine(claim, {});
      decisions.push_back(decision_for(whole ? Finding{.standing = finding.standing} : finding));
    }
    submission.note(turn, decisions);
  }
  return submission.finish();
}

}  // namespace weir::detail
