#include "redis/script/step_codec.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace weir::redis {
namespace {

class StepWriter {
 public:
  StepWriter(Manifest& manifest, ByteWriter& out) : manifest_(manifest), out_(out) {}

  void write(const Decide& step) {
    const bool recorded = !is_repeatable(step);
    out_.byte(1).byte(step.action).byte(recorded).byte(step.wants.size());
    for (const Want& want : step.wants) target(want, ask_of(step, want)).byte(want.stays).text(want.call);
    if (!recorded) return;
    out_.byte(step.into_debt).numbers(step.delay);
    tenant(step.tenant);
    const Memo no_memo;
    const Memo& memo = step.memo ? *step.memo : no_memo;
    record(memo.key).text(memo.text);
    const Filing no_filing;
    const Filing& filing = step.filing ? *step.filing : no_filing;
    record(filing.key).numbers(filing.life, filing.shortest_life).text(filing.text);
  }

  void write(const Take& step) {
    target(step.target, {.rule = step.target.rule, .cost = std::max<std::int64_t>(step.least, 1)})
        .numbers(step.most);
  }

  void write(const Finish& step) {
    record(step.ticket_key).byte(step.undo);
    tenant(step.tenant).integer<2>(step.slots.size());
    for (const Finish::Slot& each : step.slots) slot(each.key);
    out_.integer<2>(step.differences.size());
    for (const Finish::Difference& difference : step.differences) {
      const std::int64_t more = (step.undo ? 0 : difference.real) - difference.charged;
      target(difference, {.rule = difference.rule, .cost = std::abs(more)}).byte(more > 0);
      out_.numbers(difference.charged).byte(difference.receipt.size()).raw(difference.receipt);
    }
  }

  void write(const Renew& step) {
    record(step.ticket_key).byte(step.insist);
    tenant(step.tenant).integer<2>(step.slots.size());
    for (const Renew::Slot& each : step.slots) slot(each.key).numbers(each.life);
  }

  void write(const Read& step) { record(step.ticket_key); }
  void write(const Remember& step) { record(step.memo.key).text(step.memo.text); }
  void write(const Reset& step) { targets(step.targets); }
  void write(const Withdraw& step) { targets({&step.target, 1}); }

  void write(const Pause& step) {
    out_.numbers(step.length);
    targets(step.targets);
  }

  void write(const Tell& step) {
    manifest_.steer_by(step.key);
    out_.raw(node_text(step.node)).text(step.message);
  }

  void write(const Report& step) {
    record(step.key).numbers(step.life).integer<4>(step.own.weight).numbers(step.own.demand);
  }

  void write(const Post& step) { record(step.key).numbers(step.life).text(step.name).text(step.text); }

 private:
  /// 0 stands for none.
  ByteWriter& record(std::string_view key) {
    return out_.integer<2>(key.empty() ? 0 : manifest_.key(key, true).number);
  }
  ByteWriter& slot(std::string_view key) { return out_.integer<2>(manifest_.key(key, false).number); }

  ByteWriter& tenant(const Tenant& who) {
    return out_.byte(who.permit).integer<8>(who.ticket.low).integer<4>(who.ticket.high);
  }

  ByteWriter& target(const Target& which, const RuleAsk& ask) {
    Manifest::Key& key = manifest_.key(which);
    key.last_step_run = Manifest::Key::unrepeatable;
    return out_.integer<2>(key.number).integer<2>(manifest_.ask(ask));
  }

  void targets(std::span<const Target> all) {
    out_.integer<2>(all.size());
    for (const Target& each : all) target(each, {.rule = each.rule, .cost = 1});
  }

  Manifest& manifest_;
  ByteWriter& out_;
};

Reading read_reading(ByteReader& in) {
  return {.paused_until = in.number(),
          .others_ahead = in.number(),
          .figures = {in.number(), in.number(), in.number(), in.number()}};
}

int read(Decide& step, ByteReader& in) {
  step.recalled.reset();
  step.passed = false;
  if (in.byte() != 0) {
    ByteReader memo(in.text());
    step.recalled_go_at = memo.number();
    step.recalled = memo.rest();
    read_readings(step, in);
    return 0;
  }
  const int passed = in.byte();
  step.passed = passed > 0;
  read_readings(step, in);
  const bool has_receipts = step.passed && step.action != detail::Action::peek && !is_repeatable(step);
  for (Want& want : step.wants) {
    const std::string_view receipt = has_receipts ? in.short_text() : "";
    want.receipt = step.receipts ? receipt : "";
  }
  return passed;
}

void read(Take& step, ByteReader& in) {
  step.reading = read_reading(in);
  step.taken = in.number();
  step.receipt = in.short_text();
}

void read(Read& step, ByteReader& in) {
  step.text.reset();
  step.receipts.clear();
  if (in.byte() == 0) return;
  ByteReader record(in.text());
  step.text = record.text();
  while (!record.at_end()) step.receipts.emplace_back(record.short_text());
}

void read(Report& step, ByteReader& in) {
  step.others.clear();
  for (ByteReader roster(in.text()); !roster.at_end();) {
    std::array<char, 16> node{};
    roster.raw(node.size()).copy(node.data(), node.size());
    const double ends = roster.fraction();  // which the script passes on unchecked
    const Report::Entry entry{static_cast<std::uint32_t>(roster.integer<4>()), roster.fraction(), node};
    if (ends > static_cast<double>(step.at.now)) step.others.push_back(entry);
  }
}

void read(Post& step, ByteReader& in) {
  step.others.clear();
  for (ByteReader board(in.text()); !board.at_end();) {
    board.fraction();
    const std::string_view name = board.text();
    step.others.emplace(name, board.text());
  }
}

}  // namespace

std::string node_text(NodeId node) {
  std::string text(16, '0');
  for (auto digit = text.rbegin(); node != 0; ++digit, node /= 16) *digit = "0123456789abcdef"[node % 16];
  return text;
}

RuleAsk ask_of(const Decide& step, const Want& want) {
  return {want.rule, want.cost, want.ahead, step.max_delay, want.life, step.priority};
}

bool is_repeatable(const Decide& step) {
  return !step.memo && !step.filing && !step.receipts && step.into_debt &&
         std::ranges::none_of(step.wants, [](const Want& want) { return want.rule->rule().is_concurrency(); });
}

void write_step(const Step& step, Manifest& manifest, ByteWriter& out) {
  out.byte(step.kind);
  StepWriter writer(manifest, out);
  switch (step.kind) {
    case Step::Kind::decide:
      return writer.write(static_cast<const Decide&>(step));
    case Step::Kind::take:
      return writer.write(static_cast<const Take&>(step));
    case Step::Kind::finish:
      return writer.write(static_cast<const Finish&>(step));
    case Step::Kind::renew:
      return writer.write(static_cast<const Renew&>(step));
    case Step::Kind::read:
      return writer.write(static_cast<const Read&>(step));
    case Step::Kind::remember:
      return writer.write(static_cast<const Remember&>(step));
    case Step::Kind::reset:
      return writer.write(static_cast<const Reset&>(step));
    case Step::Kind::pause:
      return writer.write(static_cast<const Pause&>(step));
    case Step::Kind::withdraw:
      return writer.write(static_cast<const Withdraw&>(step));
    case Step::Kind::tell:
      return writer.write(static_cast<const Tell&>(step));
    case Step::Kind::report:
      return writer.write(static_cast<const Report&>(step));
    case Step::Kind::post:
      return writer.write(static_cast<const Post&>(step));
  }
}

bool read_status(Step& step, ByteReader& in) {
  const int status = in.byte();
  if (status > 1) ByteReader::fail();
  step.spoiled = status == 1;
  return !step.spoiled;
}

void read_readings(Decide& step, ByteReader& in) {
  for (Want& want : step.wants) want.reading = read_reading(in);
}

int read_result(Step& step, ByteReader& in) {
  if (step.kind == Step::Kind::decide) return read(static_cast<Decide&>(step), in);
  if (step.kind == Step::Kind::take) read(static_cast<Take&>(step), in);
  if (step.kind == Step::Kind::finish) static_cast<Finish&>(step).ok = in.byte() != 0;
  if (step.kind == Step::Kind::renew) static_cast<Renew&>(step).ok = in.byte() != 0;
  if (step.kind == Step::Kind::read) read(static_cast<Read&>(step), in);
  if (step.kind == Step::Kind::report) read(static_cast<Report&>(step), in);
  if (step.kind == Step::Kind::post) read(static_cast<Post&>(step), in);
  return 0;
}

}  // namespace weir::redis
