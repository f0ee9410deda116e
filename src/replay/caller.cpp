#include "replay/caller.hpp"

#include <algorithm>
#include <optional>

#include "replay/input/epoch.hpp"
#include "replay/log_client.hpp"
#include "replay/needs.hpp"
#include "rules/conditions.hpp"
#include "text/words.hpp"

namespace weir::replay {
namespace {

using detail::quote;
using wire::Word;

const char* const no_policy = "the rules have several policies, so give \"policy\" or --policy";

/// Null if there is no telling.
const Policy* choose_policy(const std::vector<Policy>& policies, std::string_view asked) {
  if (asked.empty()) return policies.size() == 1 ? &policies.front() : nullptr;
  std::vector<std::string_view> names;
  for (const Policy& policy : policies) {
    if (policy.name == asked) return &policy;
    names.emplace_back(policy.name);
  }
  throw UnknownPolicy("unknown policy " + quote(asked) + detail::did_you_mean(asked, names));
}

class EventCaller final : public Caller {
 public:
  EventCaller(const Rules& rules, const Policy* usual) : usual_(usual) { policies_ = rules.policies; }

  const wire::Call* call_for(const Event& event) override {
    fields_.clear();
    for (auto part = event.parts.begin(); part != event.parts.end(); part += 3) {
      fields_.push_back({static_cast<Word>(part[0].front()), part[1], part[2]});
    }
    const bool named = std::ranges::count(fields_, Word::policy, &wire::Field::word) > 0;
    if (!named && usual_ != nullptr) fields_.push_back({Word::policy, {}, usual_->name});
    const wire::Call& call = decoder_.decode_event(fields_);
    if (call.wait != Duration::zero()) throw BadRequest("a replay cannot \"wait\"; leave it out to decide at once");
    if (call.request.policy.empty() && !wire::takes_ticket(call.op)) throw BadRequest(no_policy);
    return &call;
  }

 private:
  const Policy* usual_;
  wire::Decoder decoder_;
  std::vector<wire::Field> fields_;
};

/// A row's columns are its attributes.
class RowCaller final : public Caller {
 public:
  RowCaller(const Rules& rules, const Policy* usual, Recording& recording)
      : usual_(usual), cost_(recording.ask_for("cost")) {
    if (recording.presence("policy") == Presence::yes) policy_ = recording.ask_for("policy");
    if (usual == nullptr && !policy_) {
      throw BadRequest("the rules have several policies and the recording names none, so give --policy");
    }
    const std::vector<Policy> reached = policy_ ? rules.policies : std::vector{*usual};
    for (std::string& name : attributes_of(reached)) {
      if (name == "ip" && recording.format() == Format::access_log) {
        use_client(rules, recording);
      } else if (const Column column = recording.ask_for(name)) {
        attributes_.emplace_back(std::move(name), *column);
      }
    }
    for (const Policy& policy : reached) {
      policies_.push_back(without_endings(policy, notes_));
      allow_for_absent(policy, policies_.back(), recording);
      const auto reserves = [](const Limit& limit) {
        return std::max(limit.reserve.high, limit.reserve.normal) > Portion{};
      };
      if (std::ranges::any_of(policy.limits, reserves)) priority_ = recording.ask_for("priority");
    }
  }

  void add_note(std::string note) { notes_.push_back(std::move(note)); }

  const wire::Call* call_for(const Event& row) override {
    Request& request = call_.request;
    request.attrs.clear();
    if (client_) request.attrs.emplace_back("ip", client_name(row));
    for (const auto& [name, column] : attributes_) {
      if (!row.parts[column].empty()) request.attrs.emplace_back(name, row.parts[column]);
    }
    request.policy = value_in(row, policy_);
    if (request.policy.empty())
      request.policy = usual_ != nullptr ? std::string_view(usual_->name) : throw BadRequest(no_policy);
    if (cost_ || priority_) read_terms(row);
    return &call_;
  }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> notes = notes_;
    if (client_) client_->add_note(notes);
    return notes;
  }

 private:
  void use_client(const Rules& rules, Recording& recording) {
    client_.emplace(rules.router.get(), recording);
    std::vector<std::string_view> networks;
    for (const Match* match : weir::rules::matches_in(*usual_)) {
      if (match->attribute == "ip") networks.insert(networks.end(), match->any_of.begin(), match->any_of.end());
    }
    names_ = routes::ClientNames(networks);
  }

  std::string_view client_name(const Event& row) {
    const std::string_view peer = client_->peer(row);
    if (client_->is_own_name(row)) return peer;
    const std::optional<routes::Ip> address = client_->address(row);
    if (!address) return peer;
    return name_ = names_.name_of(*address);
  }

  void read_terms(const Event& row) {
    decoder_.begin(wire::Op::acquire, call_.request.policy);
    const std::string cost = without_exponent(value_in(row, cost_));
    if (!cost.empty()) decoder_.add_pair("cost", cost);
    if (const std::string_view rank = value_in(row, priority_); !rank.empty()) decoder_.add_pair("priority", rank);
    const Request& terms = decoder_.finish().request;
    call_.request.cost = terms.cost;
    call_.request.priority = terms.priority;
  }

  /// Where a column is not there at all, to count its requests as one key would be to make up a crowd.
  void allow_for_absent(const Policy& written, Policy& policy, const Recording& recording) {
    for (const std::string& name : attributes_of({written})) {
      if (recording.presence(name) != Presence::never) continue;
      notes_.push_back("the recording has no " + quote(name) + ", so what " + policy.name +
                       " does with it was not tried");
      for (Limit& limit : policy.limits) {
        if (std::ranges::count(limit.per, name) == 0) continue;
        if (limit.if_missing == IfMissing::error && limit.when.empty() && !limit.shadow && !policy_) {
          throw Unusable("attribute " + quote(name) + " is missing from the recording; limit " + quote(limit.name) +
                         " counts by it");
        }
        if (limit.if_missing == IfMissing::share) limit.if_missing = IfMissing::skip;
      }
    }
  }

  const Policy* usual_;
  Column policy_;
  Column cost_;
  Column priority_;
  std::vector<std::pair<std::string, std::size_t>> attributes_;
  std::optional<LogClient> client_;
  routes::ClientNames names_;
  std::string name_;
  wire::Decoder decoder_;
  wire::Call call_;
};

}  // namespace

std::unique_ptr<Caller> make_caller(const Rules& rules, std::string_view policy, Recording& recording) {
  const Policy* usual = choose_policy(rules.policies, policy);
  if (recording.format() == Format::events) return std::make_unique<EventCaller>(rules, usual);
  const bool routable = rules.router && !rules.router->routes.empty() && policy.empty();
  if (routable && recording.presence(target_column) == Presence::yes &&
      recording.presence("policy") != Presence::yes) {
    return make_routing_caller(rules, recording);
  }
  auto caller = std::make_unique<RowCaller>(rules, usual, recording);
  if (routable && recording.presence("policy") != Presence::yes) {
    caller->add_note("the routes were not used: the recording has no \"path\"");
  }
  return caller;
}

}  // namespace weir::replay
