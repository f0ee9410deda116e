#include "wire/call.hpp"

#include <algorithm>
#include <memory>
#include <new>
#include <string>

#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::wire {
namespace {

using detail::quote;

constexpr auto priority_names = std::to_array<std::string_view>({"low", "normal", "high"});
constexpr auto outcome_names = std::to_array<std::string_view>({"ok", "failed", "ignored"});
constexpr std::string_view cost_prefix = "costs.";

template <class... Word>
constexpr unsigned words(Word... word) {
  return ((1U << static_cast<unsigned>(word)) | ...);
}

constexpr unsigned words_of(Op operation) {
  using enum Word;
  constexpr unsigned charge = words(policy, attrs, cost, costs);
  constexpr unsigned acquire = charge | words(hold, priority, id, wait);
  constexpr unsigned reset = words(policy, attrs, limit);
  constexpr std::array by_op{
      acquire,      acquire, charge, reset, reset | words(length), words(ticket, outcome, latency, cost, costs),
      words(ticket)};
  return by_op[static_cast<std::size_t>(operation)];
}

template <class Enum, std::size_t Count>
Enum read_name(Word word, std::string_view text, const std::array<std::string_view, Count>& names) {
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return detail::same_word(name, text); });
  if (found == names.end()) throw_unknown(to_string(word), text, names);
  return static_cast<Enum>(found - names.begin());
}

/// Calls `parse`, and names the word if that fails.
template <class Parse>
auto read(Word word, std::string_view text, Parse parse) {
  try {
    return parse(text);
  } catch (const BadRequest& error) {
    throw BadRequest(std::string(to_string(word)) + ": " + error.what());
  }
}

Duration read_duration(Word word, std::string_view text) {
  const Duration length = read(word, text, [](std::string_view given) { return detail::parse_duration(given); });
  if (length > bounds::max_period) throw BadRequest(std::string(to_string(word)) + " is at most 366 days");
  return length;
}

/// A body may repeat what the query said. Any other repeat is an error.
void check_repeat(bool across_parts, bool same, std::string_view what, std::string_view name) {
  if (across_parts && same) return;
  throw BadRequest(std::string(what) + quote(name) +
                   (across_parts ? " has one value in the URL and another in the body" : " is given twice"));
}

}  // namespace

const Call& Decoder::decode_event(Fields fields) {
  const auto named = std::ranges::find(fields, Word::op, &Field::word);
  const Op op = named == fields.end() ? Op::acquire : read_name<Op>(Word::op, named->value, op_names);
  start(op, words_of(op) | words(Word::op, Word::at, Word::policy) | (op == Op::acquire ? words(Word::as) : 0));
  add_body(fields);
  return finish();
}

const Call& Decoder::decode_item(Fields fields) {
  start(Op::acquire, words_of(Op::acquire));
  add_body(fields);
  require(Word::policy);
  if (call_.wait != Duration::zero()) throw BadRequest("a batch cannot \"wait\"");
  return call_;
}

void Decoder::begin(Op op, std::string_view policy) {
  start(op, words_of(op));
  if (!takes_ticket(op)) add({Word::policy, {}, policy});
}

void Decoder::add_pair(std::string_view name, std::string_view value) {
  if (name.starts_with(cost_prefix)) {
    add({Word::costs, name.substr(cost_prefix.size()), value});
  } else if (name == to_string(Word::costs)) {
    throw BadRequest("in a query, write \"costs\" as costs.LIMIT=N");
  } else if (takes_ticket(call_.op) || is_request_word(name)) {
    const auto word = find_name<Word>(name, word_names);
    if (!word) throw_unknown("parameter", name, word_names);
    add({*word, {}, value});
  } else {
    add({Word::attrs, name, value});
  }
}

void Decoder::add_body(Fields fields) {
  earlier_words_ = given_;
  earlier_attrs_ = call_.request.attrs.size();
  earlier_costs_ = call_.request.costs.size();
  for (const Field& field : fields) add(field);
}

const Call& Decoder::finish() {
  if (takes_ticket(call_.op)) require(Word::ticket);
  if (call_.op == Op::pause) require(Word::length);
  return call_;
}

void Decoder::start(Op op, Words allowed) {
  std::destroy_at(&call_);
  ::new (&call_) Call;  // assigning `Call{}` would clear and copy the room in its lists
  call_.op = op;
  allowed_ = allowed;
  given_ = earlier_words_ = 0;
  earlier_attrs_ = earlier_costs_ = 0;
}

void Decoder::add(const Field& field) {
  const Words word = words(field.word);
  if ((allowed_ & word) == 0) {
    throw BadRequest(quote(to_string(field.word)) + " does not apply to " + std::string(to_string(call_.op)));
  }
  std::string_view& text = texts_[static_cast<std::size_t>(field.word)];
  if (field.word == Word::attrs) {
    add_attribute(field.member, field.value);
  } else if (field.word == Word::costs) {
    add_cost(field.member, field.value);
  } else if ((given_ & word) != 0) {
    check_repeat((earlier_words_ & word) != 0, text == field.value, "", to_string(field.word));
  } else {
    given_ |= word;
    text = field.value;
    set(field.word, field.value);
  }
}

void Decoder::set(Word word, std::string_view text) {
  Request& request = call_.request;
  // clang-format off
  switch (word) {
    case Word::policy:   request.policy = text; break;
    case Word::cost:     request.cost = read_cost(text); break;
    case Word::wait:     call_.wait = read_duration(word, text); break;
    case Word::hold:     request.hold = read_duration(word, text); break;
    case Word::priority: request.priority = read_name<Priority>(word, text, priority_names); break;
    case Word::id:       request.id = text; break;
    case Word::length:   call_.length = read_duration(word, text); break;
    case Word::limit:    call_.limit = text; break;
    case Word::ticket:   call_.ticket = text; break;
    case Word::outcome:  call_.outcome = read_name<Outcome>(word, text, outcome_names); break;
    case Word::latency:  call_.latency = read_duration(word, text); break;
    case Word::at:       call_.at = text; break;
    case Word::as:       call_.as = text; break;
    case Word::attrs: case Word::costs: case Word::op: break;
  }
  // clang-format on
  // An empty limit would select every limit.
  if (text.empty() && (word == Word::limit || word == Word::ticket)) {
    throw BadRequest(quote(to_string(word)) + " is empty");
  }
}

void Decoder::add_attribute(std::string_view name, std::string_view value) {
  if (name.empty()) throw BadRequest("an attribute has no name");
  Attributes& attrs = call_.request.attrs;
  const Attribute* known = std::ranges::find(attrs, name, &Attribute::name);
  if (known == attrs.end()) {
    attrs.emplace_back(name, value);
  } else {
    check_repeat(known < attrs.begin() + earlier_attrs_, known->value == value, "attribute ", name);
  }
}

void Decoder::add_cost(std::string_view limit, std::string_view text) {
  const std::int64_t cost = read_cost(text);
  Costs& costs = call_.request.costs;
  const LimitCost* known = std::ranges::find(costs, limit, &LimitCost::limit);
  if (known == costs.end()) {
    costs.emplace_back(limit, cost);
  } else {
    check_repeat(known < costs.begin() + earlier_costs_, known->cost == cost, "the cost of ", limit);
  }
}

std::int64_t Decoder::read_cost(std::string_view text) const {
  const std::int64_t cost =
      read(Word::cost, text, [](std::string_view given) { return detail::parse_count(given); });
  if (cost == 0 && call_.op != Op::release) throw BadRequest("cost must be 1 or more, not 0");
  return cost;
}

void Decoder::require(Word word) const {
  if ((given_ & words(word)) == 0) {
    throw BadRequest(std::string(to_string(call_.op)) + " needs " + quote(to_string(word)));
  }
}

}  // namespace weir::wire
