#include "envoy/call.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/request_checks.hpp"
#include "text/words.hpp"
#include "wire/item_counts.hpp"

namespace weir::envoy {
namespace {

using detail::quote;

std::uint32_t capped(std::int64_t number) {
  return static_cast<std::uint32_t>(std::min<std::int64_t>(number, std::numeric_limits<std::uint32_t>::max()));
}

/// Envoy lets a request through when its call fails, so what a client can put in a header must not fail it: entries
/// that the policy does not use are left out, and a long value is cut short.
void add_attributes(const Descriptor& descriptor, const PolicyOutline& policy, Attributes& attrs) {
  for (const Entry& entry : descriptor.entries) {
    if (!std::binary_search(policy.attributes.begin(), policy.attributes.end(), entry.key)) continue;
    const std::string_view value = entry.value.substr(0, bounds::max_value);
    const Attribute* earlier = detail::find_attribute(attrs, entry.key);
    if (earlier == nullptr) {
      attrs.emplace_back(entry.key, value);
    } else if (earlier->value != value) {
      throw BadRequest("the descriptors give " + quote(entry.key) + " two values, and a policy takes one");
    }
  }
}

}  // namespace

Call::Call(const Service& service, Scheduler& scheduler, std::function<void()> on_change)
    : service_(&service), scheduler_(&scheduler), on_change_(std::move(on_change)) {}

template <class Value>
void Call::await(Later<Value>& slot, Later<Value> later, void (Call::*next)(Value)) {
  if (Value* value = later.immediate()) return (this->*next)(std::move(*value));
  slot = std::move(later);
  const auto resume = [this, &slot, next] {
    stage_ = Stage::done;
    try {
      (this->*next)(std::move(slot).get());
    } catch (const std::exception&) {
      error_ = std::current_exception();
    }
    on_change_();
  };
  if (!slot.when_ready(*scheduler_, resume)) return (this->*next)(std::move(slot).get());
  stage_ = Stage::asking;
}

void Call::start(const Query& query, Duration max_delay) {
  if (query.domain.empty()) throw BadRequest("the domain is empty");
  if (query.descriptors.empty()) throw BadRequest("there are no descriptors");
  error_ = nullptr;
  answer_.over = false;
  answer_.retry_after = {};
  answer_.metadata.children.clear();
  answer_.statuses.assign(query.descriptors.size(), {});

  const Domains& domains = service_->domains();
  if (const auto policy = domains.policies->find(query.domain); policy != domains.policies->end()) {
    return ask_policy(query, policy->second, max_delay);
  }
  const auto domain = domains.imported->domains.find(query.domain);
  if (domain == domains.imported->domains.end()) return wire::ItemCounts::of("(unknown domain)").add(Reason::none);
  const std::span<const Item> items = descriptors_.prepare(query, domain->second, answer_);
  if (items.empty()) return take_statement({});
  try {
    await(statement_, service_->engine().async_submit(items), &Call::take_statement);
  } catch (const StoreFull& full) {
    descriptors_.count(Reason::overload);
    refuse(full);
  }
}

void Call::refuse(const Error& cause) {
  service_->warn(cause.what());
  answer_.over = true;
  std::ranges::fill(answer_.statuses, Status{.over = true});
}

const Answer& Call::answer() const {
  if (error_) std::rethrow_exception(error_);
  return answer_;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): await() hands over every value alike
void Call::take_statement(Statement statement) {
  descriptors_.count(statement);
  descriptors_.conclude(statement, answer_);
}

void Call::ask_policy(const Query& query, const PolicyOutline& policy, Duration max_delay) {
  if (policy.needs_release) {
    throw NeedsRelease("policy " + quote(query.domain) +
                       " has a concurrency limit or a breaker, and Envoy never says when a request ends");
  }
  if (std::ranges::any_of(query.descriptors, &Descriptor::negative))
    throw BadRequest("a policy takes no negative hits");
  try {
    put_to_policy(query, policy, max_delay);
  } catch (const BadRequest& error) {
    refuse(error);  // a client could otherwise pass every limit by leaving out a header
  }
}

void Call::put_to_policy(const Query& query, const PolicyOutline& policy, Duration max_delay) {
  Request request{.policy = query.domain};
  std::optional<std::int64_t> usage;
  for (const Descriptor& descriptor : query.descriptors) {
    add_attributes(descriptor, policy, request.attrs);
    if (descriptor.hits) usage = std::max(usage.value_or(0), query.cost_of(descriptor));
  }
  Engine& engine = service_->engine();
  if (usage == 0) return await(decision_, engine.async_peek(request), &Call::take_look);
  request.cost = usage.value_or(query.cost_of({}));
  usage_ = usage ? std::make_unique<detail::OwnedRequest>(request) : nullptr;
  await(permit_, engine.async_reserve(request, max_delay), &Call::take_permit);
}

void Call::take_look(Decision decision) { report(decision); }

void Call::take_permit(Permit permit) {
  report(permit);
  const Reason reason = permit.reason();
  if (usage_ && (reason == Reason::rate || reason == Reason::never || reason == Reason::paused)) {
    return await(decision_, service_->engine().async_charge(usage_->view()), &Call::take_receipt);
  }
  if (!permit.allowed() || permit.delay() <= Duration::zero()) return;
  stage_ = Stage::delayed;
  delay_.set(*scheduler_, permit.delay(), [this] {
    stage_ = Stage::done;
    on_change_();
  });
}

void Call::take_receipt(Decision /*receipt*/) {}

/// The policy decides once for all the descriptors, so each has the same status.
void Call::report(const Decision& decision) {
  Status status{.over = !decision.allowed()};
  if (const LimitInfo* limit = decision.limit()) {
    status.limit = Rate{capped(limit->count), unit_of(limit->period)};
    status.name = limit->name;
    status.remaining = status.over ? 0 : capped(decision.remaining());
    status.reset = std::chrono::ceil<std::chrono::seconds>(decision.reset_after());
  }
  answer_.over = status.over;
  if (answer_.over) answer_.retry_after = retry_after_of(decision);
  std::ranges::fill(answer_.statuses, status);
}

}  // namespace weir::envoy
