#include "envoy/descriptors.hpp"

#include <algorithm>
#include <limits>

#include "weir/error.hpp"
#include "wire/item_counts.hpp"

namespace weir::envoy {
namespace {

using std::chrono::seconds;

constexpr std::string_view space = "envoy";
constexpr seconds no_use_waiting = seconds::max();

seconds until_window_ends(const Decision& decision, Unit unit) {
  if (decision.reset_after() > Duration::zero()) return std::chrono::ceil<seconds>(decision.reset_after());
  // An unused count has nothing to reset, but Envoy still tells the client when its window ends.
  const auto now = std::chrono::floor<seconds>(std::chrono::system_clock::now().time_since_epoch());
  return length_of(unit) - now % length_of(unit);
}

}  // namespace

seconds retry_after_of(const Decision& refusal) {
  if (refusal.reason() == Reason::overload || refusal.reason() == Reason::store_down) return seconds{1};
  return std::chrono::ceil<seconds>(refusal.retry_after());
}

void DescriptorItems::match(const Query& query, const Node& domain) {
  lines_.resize(query.descriptors.size());
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const Descriptor& descriptor = query.descriptors[i];
    Line& line = lines_[i];
    line.key.clear();
    append_key_part(line.key, query.domain);
    if (!descriptor.limit) {
      line.rule = domain.match(descriptor.entries, line.key);
      continue;
    }
    if (descriptor.limit->unit == Unit::unknown) throw BadRequest("a descriptor's limit needs a unit");
    line.rule = nullptr;
    for (const Entry& entry : descriptor.entries) {
      append_key_part(line.key, entry.key);
      append_key_part(line.key, entry.value);
    }
  }
}

/// A rule that is replaced still replaces others.
void DescriptorItems::drop_replaced() {
  std::vector<std::string_view> names;
  for (const Line& line : lines_) {
    if (line.rule != nullptr) names.insert(names.end(), line.rule->replaces.begin(), line.rule->replaces.end());
  }
  if (names.empty()) return;
  std::ranges::sort(names);
  for (Line& line : lines_) {
    if (line.rule != nullptr && std::ranges::binary_search(names, std::string_view(line.rule->name)))
      line.rule = nullptr;
  }
}

std::span<const Item> DescriptorItems::prepare(const Query& query, const Node& domain, Answer& answer) {
  domain_ = query.domain;
  match(query, domain);
  drop_replaced();
  // One quota that is never over lets the request through, whatever the others say.
  const bool spare_quota = std::ranges::any_of(lines_, [](const Line& line) {
    return line.rule != nullptr && line.rule->quota && (line.rule->shadow || line.rule->unlimited);
  });

  static const Rule plain;
  items_.clear();
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const Descriptor& descriptor = query.descriptors[i];
    Line& line = lines_[i];
    const Rule& rule = line.rule != nullptr ? *line.rule : plain;
    Status& status = answer.statuses[i];
    line.item.reset();
    line.shadow = rule.shadow;
    line.metadata = rule.metadata;
    if (rule.unlimited) status.remaining = std::numeric_limits<std::uint32_t>::max();
    if (rule.unlimited || (line.rule == nullptr && !descriptor.limit)) continue;

    status.limit = descriptor.limit.value_or(rule.rate);
    status.name = rule.name;
    line.label = rule.label;
    line.window = fixed_window(status.limit->count, length_of(status.limit->unit));
    line.item = items_.size();
    Item& item = items_.emplace_back(Item{.space = space, .key = line.key, .algorithm = &*line.window});
    item.cost = descriptor.negative ? -query.cost_of(descriptor) : query.cost_of(descriptor);
    item.incurred = descriptor.hits.has_value();
    if (rule.quota) item.role = spare_quota ? Item::Role::advisory : Item::Role::alternative;
    // Giving back nothing would otherwise pass for a look at the count, which can be over.
    line.shadow = line.shadow || descriptor.negative;
    if (rule.shadow || (descriptor.negative && item.cost == 0)) item.role = Item::Role::advisory;
  }
  return items_;
}

void DescriptorItems::conclude(const Statement& statement, Answer& answer) const {
  answer.over = !statement.allowed;
  if (answer.over) answer.retry_after = retry_after(statement);
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const Line& line = lines_[i];
    Status& status = answer.statuses[i];
    if (line.item) {
      const Decision& decision = statement.items[*line.item];
      status.over = !decision.allowed() && !line.shadow;
      status.remaining = decision.allowed() ? static_cast<std::uint32_t>(decision.remaining()) : 0;
      status.reset = until_window_ends(decision, status.limit->unit);
    }
    if (line.metadata && !status.over) answer.metadata.merge(*line.metadata);
  }
}

void DescriptorItems::count(Reason reason, std::string_view limit) const {
  // A look or a refund decides nothing.
  if (!items_.empty() && std::ranges::all_of(items_, [](const Item& item) { return item.cost <= 0; })) return;
  wire::ItemCounts::of(domain_, limit).add(reason);
}

/// A refusal goes to the first binding limit that is over, or else to the first quota.
void DescriptorItems::count(const Statement& statement) const {
  const Line* deciding = nullptr;
  for (const Line& line : lines_) {
    if (!line.item || statement.items[*line.item].allowed()) continue;
    const Item& item = items_[*line.item];
    if (line.shadow && item.cost > 0) wire::ItemCounts::of(domain_, line.label).add_shadow_refusal();
    if (deciding == nullptr || item.role < items_[*deciding->item].role) deciding = &line;
  }
  if (statement.allowed || deciding == nullptr) return count(Reason::none);
  count(statement.items[*deciding->item].reason(), deciding->label);
}

/// Until every binding limit has room, and any one quota.
seconds DescriptorItems::retry_after(const Statement& statement) const {
  seconds binding{};
  std::optional<seconds> quota;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const Decision& decision = statement.items[i];
    seconds wait = decision.allowed() ? seconds{} : retry_after_of(decision);
    if (!decision.allowed() && wait == seconds{}) wait = no_use_waiting;
    if (items_[i].role == Item::Role::binding) binding = std::max(binding, wait);
    if (items_[i].role == Item::Role::alternative) quota = std::min(quota.value_or(wait), wait);
  }
  const seconds longest = std::max(binding, quota.value_or(seconds{}));
  return longest == no_use_waiting ? seconds{} : longest;
}

}  // namespace weir::envoy
