#include "redis/script/script_call.hpp"

#include <algorithm>
#include <variant>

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

constexpr int largest_byte = 255;
constexpr std::uint8_t unused_bucket = 2;
constexpr Micros manual_extra_life = 86'400'000'000;

bool has_deadline(Kind kind) {
  return kind == Kind::decide || kind == Kind::take || kind == Kind::reset || kind == Kind::pause;
}

bool has_call(const Decide& step) {
  return std::ranges::any_of(step.wants, [](const Want& want) { return !want.call.empty(); });
}

bool alike(const Decide& one, const Decide& other) {
  const auto same = [&](const Want& left, const Want& right) {
    return ask_of(one, left) == ask_of(other, right) && left.key == right.key;
  };
  return one.action == other.action && std::ranges::equal(one.wants, other.wants, same);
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
  return step_work + string_work * (after.strings - before.strings) + pieces_work * (after.others - before.others);
}

/// Gives 0 if the step is not plain.
int ScriptCall::add_plain(Decide& step, Manifest& manifest) {
  const Want& want = step.wants.front();
  if (step.wants.size() > 1 || step.action == Action::charge || !is_narrow_bucket(want.rule->rule())) return 0;
  Manifest::Key& key = manifest.key(want);
  if (key.last_step_run != Manifest::Key::untouched || key.number < 1 || key.number > largest_byte) return 0;
  const bool charges = step.action == Action::acquire;

  if (key.last_plain_run >= 0 && can_join(plain_runs_[key.last_plain_run], step)) {
    Run& run = plain_runs_[key.last_plain_run];
    join(run, step);
    if (charges) plain_text_[run.count_at] = static_cast<char>(run.count);
    return plain_repeat_work;
  }
  const std::size_t ask = manifest.ask(ask_of(step, want));
  if (ask > largest_byte) return 0;
  key.last_plain_run = static_cast<int>(plain_runs_.size());
  start_run(plain_runs_, step, plain_text_.size() + 1);
  ByteWriter(plain_text_).byte(key.number).byte(charges ? 1 : 0).byte(ask);
  return plain_work;
}

/// Gives 0 if there is no run to join.
int ScriptCall::add_to_run(Decide& step, Manifest& manifest) {
  const int last = manifest.key(step.wants.front()).last_step_run;
  const auto unbroken = [&](const Want& want) { return manifest.key(want).last_step_run == last; };
  if (last < 0 || !can_join(step_runs_[last], step) || !std::ranges::all_of(step.wants, unbroken)) return 0;
  Run& run = step_runs_[last];
  join(run, step);
  step_text_[run.count_at] = static_cast<char>(run.count);
  return repeat_work * static_cast<int>(step.wants.size());
}

void ScriptCall::start_run(std::vector<Run>& runs, Step& step, std::size_t count_at) {
  const auto member = static_cast<int>(members_.size());
  members_.push_back({&step});
  runs.push_back({member, member, 1, count_at});
}

bool ScriptCall::can_join(const Run& run, const Decide& step) const {
  return run.count < largest_byte && alike(decide_at(run.first), step);
}

void ScriptCall::join(Run& run, Step& step) {
  run.last = members_[run.last].next = static_cast<int>(members_.size());
  ++run.count;
  members_.push_back({&step});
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
  for (const Run& run : plain_runs_) read_plain_run(run, at, in);
  for (const Run& run : step_runs_) read_run(run, in);
  if (!in.at_end()) ByteReader::fail();
  return true;
}

/// The script gives only the value that it found, and the kernel does the same with it here.
void ScriptCall::read_plain_run(const Run& run, Moment at, ByteReader& in) {
  if (in.next_byte() != narrow_bucket && in.next_byte() != unused_bucket) return read_run(run, in);
  Reading reading;
  if (in.byte() == narrow_bucket) {
    const std::int64_t ticks_per_micro = in.integer<3>();
    const std::int64_t ticks_per_permit = in.integer<6>();
    reading.figures = {in.integer<7>(), in.integer<3>(), ticks_per_micro, ticks_per_permit};
    in.integer<7>();
  }
  for (int member = run.first; member >= 0; member = members_[member].next) {
    Decide& step = decide_at(member);
    Want& want = step.wants.front();
    const detail::Rule& rule = want.rule->rule();
    want.reading = reading;
    want.receipt.clear();
    step.spoiled = false;
    step.recalled.reset();
    step.passed =
        want.cost <= rule.size && reading.plan(rule, at, {want.cost, want.ahead, step.max_delay}).wait == 0;
    if (step.passed && step.action == Action::acquire && member != run.last)
      reading = reading.after(rule, at, want.cost);
  }
}

void ScriptCall::read_run(const Run& run, ByteReader& in) {
  Step& first = *members_[run.first].step;
  const int passed = read_status(first, in) ? read_result(first, in) : 0;
  int index = 1;
  for (int previous = run.first; previous != run.last; previous = members_[previous].next, ++index) {
    const Decide& before = decide_at(previous);
    Decide& step = decide_at(members_[previous].next);
    step.spoiled = first.spoiled;
    const bool peeks = step.action == Action::peek;
    step.passed = peeks ? before.passed : index < passed;
    step.recalled.reset();
    const bool charged = step.passed && !peeks;
    for (std::size_t each = 0; each < step.wants.size(); ++each) {
      const Want& want = before.wants[each];
      step.wants[each].reading = charged ? want.reading.after(want.rule->rule(), step.at, want.cost) : want.reading;
      step.wants[each].receipt.clear();
    }
    if (index == passed && !peeks) read_readings(step, in);
  }
}

}  // namespace weir::redis
