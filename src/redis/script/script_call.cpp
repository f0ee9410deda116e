#include "redis/script/script_call.hpp"

#include <algorithm>

#include "redis/script/boundaries.hpp"
#include "redis/script/step_codec.hpp"

namespace weir::redis {
namespace {

using detail::Action;
using Kind = Step::Kind;

// Work, in rough tenths of a microsecond of Redis's time. A call takes no more steps once it has `most_work`.
constexpr int most_work = 8000;
constexpr int plain_work = 30;
constexpr int plain_repeat_work = 2;
constexpr int repeat_work = 10;  // for each key
constexpr int step_work = 40;
constexpr int string_work = 50;
constexpr int pieces_work = 150;
constexpr int warm_up_work = 200;  // its sums can need big numbers

constexpr int largest_byte = 255;
constexpr std::uint8_t unused_bucket = 2;
constexpr Micros manual_extra_life = 86'400'000'000;

bool has_deadline(Kind kind) {
  return kind == Kind::decide || kind == Kind::take || kind == Kind::reset || kind == Kind::pause;
}

bool is_warm_up(const Want& want) { return want.rule->rule().info.kind == Algorithm::Kind::warm_up; }

bool has_call(const Decide& step) {
  return std::ranges::any_of(step.wants, [](const Want& want) { return !want.call.empty(); });
}

bool alike(const Decide& one, const Decide& other) {
  const auto same = [&](const Want& left, const Want& right) {
    return ask_of(one, left) == ask_of(other, right) && left.key == right.key;
  };
  return one.action == other.action && std::ranges::equal(one.wants, other.wants, same);
}

Reading read_bucket(ByteReader& in) {
  if (in.byte() == unused_bucket) return {};
  const std::int64_t ticks_per_micro = in.integer<3>();
  const std::int64_t ticks_per_permit = in.integer<6>();
  const Reading reading{.figures = {in.integer<7>(), in.integer<3>(), ticks_per_micro, ticks_per_permit}};
  in.integer<7>();  // when it was written
  return reading;
}

/// A step may be sent more than once, so nothing of an earlier result must be left.
void start_result(Decide& step, bool passed) {
  step.passed = passed;
  step.spoiled = false;
  step.recalled.reset();
  for (Want& want : step.wants) want.receipt.clear();
}

/// Gives the next in a run what it would have read by itself.
void pass_readings_on(const Decide& step, Decide& next) {
  const bool charged = step.passed && step.action != Action::peek;
  for (std::size_t each = 0; each < step.wants.size(); ++each) {
    const Want& want = step.wants[each];
    next.wants[each].reading = charged ? want.reading.after(want.rule->rule(), step.at, want.cost) : want.reading;
  }
}

}  // namespace

ScriptCall::ScriptCall(std::span<Parcel* const> waiting, RedisClock& clock, Micros timeout,
                       std::string_view identity)
    : clock_(clock), tag_(waiting.front()->tag), sent_(clock.local()) {
  const std::size_t expected = std::min<std::size_t>(waiting.size(), largest_byte);
  Manifest manifest(expected);
  members_.reserve(expected);
  plain_runs_.reserve(expected);
  for (int work = 0; work < most_work && parcels < waiting.size(); ++parcels) {
    work += add(static_cast<Step&>(*waiting[parcels]), manifest);
  }
  manifest.list_keys(keys);
  write_arguments(manifest, timeout, identity);
}

int ScriptCall::add(Step& step, Manifest& manifest) {
  has_deadline_ |= has_deadline(step.kind);
  Decide* decide = step.kind == Kind::decide ? static_cast<Decide*>(&step) : nullptr;
  const bool repeatable =
      decide != nullptr && !decide->wants.empty() && is_repeatable(*decide) && !has_call(*decide);
  if (repeatable) {
    if (const int work = add_plain(*decide, manifest); work > 0) return work;
    if (const int work = add_to_run(*decide, manifest); work > 0) return work;
  }

  start_run(step_runs_, step, step_text_.size() + 1);
  const Manifest::Uses before = manifest.uses();
  ByteWriter out(step_text_);
  write_step(step, manifest, out);
  const Manifest::Uses after = manifest.uses();
  if (repeatable) {
    for (const Want& want : decide->wants)
      manifest.key(want).last_step_run = static_cast<int>(step_runs_.size()) - 1;
  }
  const auto warm_ups = decide == nullptr ? 0 : std::ranges::count_if(decide->wants, is_warm_up);
  return step_work + warm_up_work * static_cast<int>(warm_ups) + string_work * (after.strings - before.strings) +
         pieces_work * (after.others - before.others);
}

/// Gives 0 if the step is not plain.
int ScriptCall::add_plain(Decide& step, Manifest& manifest) {
  const auto is_narrow = [](const Want& want) { return is_narrow_bucket(want.rule->rule()); };
  if (step.action == Action::charge || !std::ranges::all_of(step.wants, is_narrow)) return 0;
  const auto is_free = [](const Manifest::Key* key) {
    return key->last_step_run == Manifest::Key::untouched && key->number > 0 && key->number <= largest_byte;
  };
  const Keys its_keys = manifest.keys(step.wants);
  if (!std::ranges::all_of(its_keys, is_free) || manifest.asks() + its_keys.size() > largest_byte) return 0;
  const auto wants = static_cast<int>(its_keys.size());
  const bool charges = step.action == Action::acquire;

  if (const Run* run = join(plain_runs_, &Manifest::Key::last_plain_run, its_keys, step)) {
    if (charges) plain_text_[run->count_at] = static_cast<char>(run->count);
    return plain_repeat_work * wants;
  }
  for (Manifest::Key* key : its_keys) key->last_plain_run = static_cast<int>(plain_runs_.size());
  start_run(plain_runs_, step, plain_text_.size());
  ByteWriter out(plain_text_);
  out.byte(charges).byte(wants);
  for (int each = 0; each < wants; ++each) {
    out.byte(its_keys[each]->number).byte(manifest.ask(ask_of(step, step.wants[each])));
  }
  return plain_work * wants;
}

/// Gives 0 if there is no run to join.
int ScriptCall::add_to_run(Decide& step, Manifest& manifest) {
  const Run* run = join(step_runs_, &Manifest::Key::last_step_run, manifest.keys(step.wants), step);
  if (run == nullptr) return 0;
  step_text_[run->count_at] = static_cast<char>(run->count);
  const bool warms = step.action == Action::charge && std::ranges::any_of(step.wants, is_warm_up);
  return (warms ? warm_up_work : repeat_work) * static_cast<int>(step.wants.size());
}

void ScriptCall::start_run(std::vector<Run>& runs, Step& step, std::size_t count_at) {
  const auto member = static_cast<int>(members_.size());
  members_.push_back({&step});
  runs.push_back({member, member, 1, count_at});
}

/// Adds the step to the run that last had all its keys, if there is one and it is for the same thing.
const ScriptCall::Run* ScriptCall::join(std::vector<Run>& runs, int Manifest::Key::* last_run, const Keys& its_keys,
                                        Decide& step) {
  const int last = its_keys[0]->*last_run;
  const auto is_broken = [&](const Manifest::Key* key) { return key->*last_run != last; };
  if (last < 0 || std::ranges::any_of(its_keys, is_broken)) return nullptr;
  Run& run = runs[last];
  if (run.count == largest_byte || !alike(decide_at(run.first), step)) return nullptr;
  run.last = members_[run.last].next = static_cast<int>(members_.size());
  ++run.count;
  members_.push_back({&step});
  return &run;
}

void ScriptCall::write_arguments(const Manifest& manifest, Micros timeout, std::string_view identity) {
  const bool manual = clock_.manual();
  const Moment estimate = clock_.estimate(tag_, sent_);
  TimeRange valid;
  if (has_deadline_ && !manual) valid.latest = estimate.now + timeout;

  arguments.reserve(3 + 2 * manifest.rules().size());
  arguments = {{}, step_text_, identity};
  for (const auto& [rule, argument] : manifest.rules()) {
    arguments.push_back(rule->text());
    if (grid_of(rule->rule()) == nullptr) continue;
    grids_.reserve(manifest.rules().size());  // so that none moves
    arguments.emplace_back(grids_.emplace_back(boundaries_of(rule->rule(), estimate, manual ? 0 : timeout, valid)));
  }

  constexpr std::size_t header_size = 38;
  const std::size_t plain_from = header_size + Manifest::ask_size * manifest.asks();
  head_.reserve(plain_from + plain_text_.size());
  ByteWriter out(head_);
  out.numbers(manual ? estimate.now : -1, valid.earliest, valid.latest, manual ? manual_extra_life : 0);
  out.integer<2>(manifest.strings()).integer<4>(plain_from + 1);
  manifest.write_asks(head_);
  out.raw(plain_text_);
  arguments.front() = head_;
}

bool ScriptCall::unpack(std::string_view reply) {
  ByteReader in(reply);
  const bool ran = in.byte() != 0;
  const Moment at{in.number(), clock_.manual() ? sent_.skew : 0};
  clock_.observe(tag_, at.now, sent_);
  if (!ran) return false;

  for (const Member& member : members_) member.step->at = at;
  for (const Run& run : plain_runs_) read_plain_run(run, in);
  for (const Run& run : step_runs_) read_run(run, in);
  if (!in.at_end()) ByteReader::fail();
  return true;
}

/// The script gives only the values that it found, and the kernel does the same with them here.
void ScriptCall::read_plain_run(const Run& run, ByteReader& in) {
  if (in.next_byte() != narrow_bucket && in.next_byte() != unused_bucket) return read_run(run, in);
  for (Want& want : decide_at(run.first).wants) want.reading = read_bucket(in);
  for (int member = run.first;; member = members_[member].next) {
    Decide& step = decide_at(member);
    start_result(step, std::ranges::all_of(step.wants, [&](const Want& want) {
                   const detail::Rule& rule = want.rule->rule();
                   return want.cost <= rule.size &&
                          want.reading.plan(rule, step.at, {want.cost, want.ahead, step.max_delay}).wait == 0;
                 }));
    if (member == run.last) return;
    pass_readings_on(step, decide_at(members_[member].next));
  }
}

void ScriptCall::read_run(const Run& run, ByteReader& in) {
  Step& first = *members_[run.first].step;
  const int passed = read_status(first, in) ? read_result(first, in) : 0;
  int index = 1;
  for (int previous = run.first; previous != run.last; previous = members_[previous].next, ++index) {
    const Decide& before = decide_at(previous);
    Decide& step = decide_at(members_[previous].next);
    const bool peeks = step.action == Action::peek;
    start_result(step, peeks ? before.passed : index < passed);
    step.spoiled = first.spoiled;
    if (index == passed && !peeks) {
      read_readings(step, in);
    } else if (!step.spoiled) {
      pass_readings_on(before, step);
    }
  }
}

}  // namespace weir::redis
