#include "redis/items.hpp"

#include <string>
#include <vector>

#include "redis/deliberation.hpp"

namespace weir::redis {
namespace {

using detail::Submission;

Decide charge_of_nothing(const SharedRule& rule, const KeyName& name) {
  Decide step;
  step.tag = name.tag;
  step.action = detail::Action::charge;
  step.receipts = true;
  step.wants.push_back({{&rule.script, name.text}, 0});
  return step;
}

class Errand final : public detail::Promise {
 public:
  Errand(Node& node, const Submission& submission, std::span<const Item> items)
      : node_(node), submission_(submission) {
    keys_.reserve(items.size());
    for (const Item& item : items) keys_.emplace_back(item.key);
  }

  void go_on() {
    if (!submission_.next(turn_)) {
      statement = submission_.finish();
      return keep();
    }
    detail::InlineList<std::string_view, bounds::max_items> keys;
    for (const std::size_t item : turn_.items) keys.push_back(keys_[item]);
    for (const detail::Claim& claim : turn_.order.claims) node_.local.admit(SharedRule::of(*claim.rule));
    if (turn_.op == Submission::Op::refund) return refund(turn_.order.claims[0], keys[0]);

    const auto deliberation = std::make_shared<Deliberation>(node_, turn_.order, keys);
    deliberation->then = [this, self = shared_from_this(), &done = *deliberation] {
      error = done.error;
      if (error) return keep();
      submission_.note(turn_, done.decisions());
      go_on_or_fail();
    };
    deliberation->begin();
  }

 private:
  void go_on_or_fail() {
    try {
      go_on();
    } catch (const Error&) {
      error = std::current_exception();
      keep();
    }
  }

  /// A charge of nothing gives a receipt for the present window or moment. While Redis is away, only this node's
  /// share is refunded.
  void refund(const detail::Claim& claim, std::string_view key) {
    const SharedRule& rule = SharedRule::of(*claim.rule);
    const KeyName name = node_.names.item(rule, key);
    node_.local.refund(claim);
    const auto join = std::make_shared<Join>([this, self = shared_from_this()](bool /*all_done*/) {
      submission_.note(turn_, {});
      go_on_or_fail();
    });
    dispatch(node_.client, charge_of_nothing(rule, name), [this, join, claim](Decide& charge, Fate fate) {
      if (fate != Fate::done) return;
      Want& want = charge.wants[0];
      Finish step;
      step.tag = charge.tag;
      // A bucket refunds no more than was charged less what has refilled since, so the charge is made to look
      // large.
      const std::int64_t charged = 2 * bounds::max_count;
      step.differences.push_back({want, std::move(want.receipt), charged, charged - claim.cost});
      node_.grants.send(std::move(step), [join](const Finish& /*step*/, Fate /*fate*/) {});
    });
  }

  Node& node_;
  Submission submission_;
  Submission::Turn turn_;
  std::vector<std::string> keys_;
};

}  // namespace

Later<Statement> submit(Node& node, const Submission& submission, std::span<const Item> items) {
  const auto errand = std::make_shared<Errand>(node, submission, items);
  errand->go_on();
  return Later<Statement>(errand);
}

Later<bool> forget(Node& node, const detail::Claim& claim, std::string_view key) {
  const SharedRule& rule = SharedRule::of(*claim.rule);
  const KeyName name = node.names.item(rule, key);
  node.local.admit(rule);
  node.local.reset({&claim, 1});
  node.arrears.forgive(name.tag, claim.key);
  node.refusals.forget(name.text);

  const auto answer = std::make_shared<detail::Promise>();
  const auto was_used = std::make_shared<bool>(false);
  const auto join = confirmation(answer, [was_used] { return *was_used; });
  const Batch together;
  Decide peek;
  peek.tag = name.tag;
  peek.action = detail::Action::peek;
  peek.wants.push_back({{&rule.script, name.text}});
  dispatch(node.client, std::move(peek), [join, was_used, &rule](const Decide& step, Fate fate) {
    *was_used = fate == Fate::done && step.wants[0].reading.standing(rule, step.at).reset_after > 0;
  });
  Reset reset;
  reset.tag = name.tag;
  reset.targets.push_back({&rule.script, name.text});
  dispatch(node.client, std::move(reset), [join, &node](const Reset& step, Fate fate) {
    node.refusals.forget(step.targets[0].key);
    join->note(fate);
  });
  return Later<bool>(answer);
}

}  // namespace weir::redis
