// The start of a deliberation: where each limit is counted, and in which order Redis's tags are asked.

#include <algorithm>

#include "redis/deliberation.hpp"

namespace weir::redis {

using detail::Action;

namespace {

/// Empty for a key that is not asked for in Redis.
std::function<void()> withdrawal(Node& node, const SharedRule& rule, const KeyName& name) {
  if (name.text.empty()) return nullptr;
  return [&node, &rule, name] {
    Withdraw step;
    step.tag = name.tag;
    step.target = {&rule.script, name.text};
    dispatch(node.client, std::move(step));
  };
}

}  // namespace

Deliberation::Deliberation(Node& node, const detail::Order& order, const Request& request, detail::Caller caller)
    : node_(node),
      terms_(order.terms),
      priority_(request.priority),
      blocking_(caller.blocking),
      id_(order.id),
      witness_(order.witness) {
  parts_.reserve(order.claims.size());
  for (const detail::Claim& claim : order.claims) {
    const SharedRule& rule = SharedRule::of(*claim.rule);
    if (rule.spec.is_interned()) node.local.admit(rule);
    const bool first = (caller.firsts >> parts_.size() & 1U) != 0;
    parts_.push_back(
        {claim, place_for(rule), rule.on_node() ? KeyName{} : node.names.state(rule, request.attrs), first});
    if (first)
      places.push_back(
          {claim.key,
           withdrawal(node, rule, parts_.back().place == Place::redis ? parts_.back().name : KeyName{})});
  }
  plan(request);
}

Deliberation::Deliberation(Node& node, const detail::Order& order, std::span<const std::string_view> keys)
    : node_(node), terms_(order.terms), may_skip_(keys.size() == 1) {
  parts_.reserve(keys.size());
  for (const detail::Claim& claim : order.claims) {
    parts_.push_back({claim, Place::redis, node.names.item(SharedRule::of(*claim.rule), keys[parts_.size()])});
  }
  plan({});
}

/// Stock has no receipts and no memory of ids.
Deliberation::Place Deliberation::place_for(const SharedRule& rule) const {
  if (rule.on_node()) return Place::node;
  const bool plain = acquiring() && terms_.hold == 0 && !id_;
  return plain && rule.spec.sharing.prefetch && !node_.options.scratch ? Place::stock : Place::redis;
}

void Deliberation::plan(const Request& request) {
  bool paces = false;
  holds_ = acquiring() && (terms_.hold > 0 || witness_);
  for (Part& part : parts_) {
    holds_ = holds_ || (acquiring() && part.rule().is_concurrency());
    paces = paces || part.rule().is_leaky();
    if (terms_.action == Action::charge || part.claim.cost <= part.rule().size) continue;
    refused_ = true;
    if (part.place == Place::stock) part.place = Place::redis;
  }
  refundable_ = holds_ || (acquiring() && paces && terms_.cancellable && terms_.max_delay > 0 && !id_);
  if (refundable_) policy_ = request.policy;
  if (id_) digest_ = digest_of(request, terms_);

  order_tags();
  const bool files = holds_ && terms_.holder == detail::Holder::ticket;
  if (tags_.empty() && files) tags_.push_back(node_.names.tag_for(policy_));
}

/// It costs a system call, which a request that this node refuses by itself is spared.
void Deliberation::draw_ticket() {
  if (holds_ && !ticket_) ticket_ = node_.names.new_ticket(tags_.empty() ? 0 : tags_[tags_.size() - 1]);
}

/// A limit on everyone goes last, so that a client whom its own limit refuses costs the others nothing.
Deliberation::Tags Deliberation::tags_of(std::span<const Part> parts) {
  Tags tags;
  for (const bool keyed : {true, false}) {
    for (const Part& part : parts) {
      const bool due = part.place == Place::redis && part.rule().spec.sharing.per.empty() != keyed;
      if (due && std::ranges::count(tags, part.name.tag) == 0) tags.push_back(part.name.tag);
    }
  }
  return tags;
}

/// An id's memo is kept at the last tag. A shadow may be left out of one order and not of its repeat, so it must
/// have no say in which that is.
void Deliberation::order_tags() {
  const Tags all = tags_of(parts_);
  Tags last = id_ ? tags_of(std::span(parts_).first(enforced())) : Tags{};
  if (id_ && last.empty()) last.push_back(node_.names.tag_for(digest_));
  for (const Tag tag : all) {
    if (std::ranges::count(last, tag) == 0) tags_.push_back(tag);
  }
  for (const Tag tag : last) tags_.push_back(tag);
}

}  // namespace weir::redis
