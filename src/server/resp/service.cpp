#include "server/resp/service.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include "server/acquirer.hpp"
#include "server/resp/calls.hpp"

namespace weir::server::resp {
namespace {

using wire::Op;

/// Replies with what `Source` comes to, in the protocol that the client spoke when it asked.
template <class Source, class Write>
class ReplyJob final : public Job {
 public:
  template <class... Arguments>
  ReplyJob(Write reply, Version version, Arguments&&... arguments)
      : source_(std::forward<Arguments>(arguments)...), write_(reply), version_(version) {}

  [[nodiscard]] Stage stage() const override { return source_.stage(); }
  void write(std::string& output) override {
    Writer out(output, version_);
    try {
      write_(source_.take(), out);
    } catch (const std::exception& error) {
      out.error(error);
    }
  }

 private:
  Source source_;
  Write write_;
  Version version_;
};

/// Forgets keys together, and counts those that were in use.
class Forgetting {
 public:
  Forgetting(Link& link, Engine& engine, std::string_view space, Words keys) {
    for (const std::string_view key : keys) questions_.emplace_back(link, engine.async_forget(space, key));
  }

  [[nodiscard]] Job::Stage stage() const {
    const auto done = [](const Question<bool>& question) { return question.stage() == Job::Stage::done; };
    return std::ranges::all_of(questions_, done) ? Job::Stage::done : Job::Stage::asking;
  }
  std::int64_t take() {
    std::int64_t count = 0;
    for (Question<bool>& question : questions_) count += question.take() ? 1 : 0;
    return count;
  }

 private:
  std::deque<Question<bool>> questions_;
};

}  // namespace

template <class Source, class Write, class... Arguments>
void Service::defer(Write write, bool alone, Arguments&&... arguments) {
  backlog_.add(std::make_unique<ReplyJob<Source, Write>>(write, client_->version(), *link_,
                                                         std::forward<Arguments>(arguments)...),
               alone);
  write_ready();
}

template <class Value, class Write>
void Service::await(Later<Value>&& later, Write write, bool alone) {
  if (!behind() && later.immediate() != nullptr) return write(*later.immediate(), out());
  defer<Question<Value>>(write, alone, std::move(later));
}

void Service::throttle(Words words) {
  const Item item = throttles_.read(words, client_->space());
  // A refund asks the store twice, and a later command must not come between.
  await(engine_->async_submit({&item, 1}), ThrottleReply(item), item.cost < 0);
}

bool Service::forget(Words keys) {
  if (behind()) return false;
  if (std::ranges::any_of(keys, [](std::string_view key) { return key.size() > bounds::max_value; })) {
    throw TooLarge("a key may be 4096 bytes long at most");
  }
  const auto write_count = [](std::int64_t count, Writer out) { out.integer(count); };
  defer<Forgetting>(write_count, true, *engine_, client_->space(), keys);
  return true;
}

bool Service::call(Op op, Words words) {
  thread_local CallReader reader;
  const wire::Call& call = reader.read(op, words);
  const bool alone = call.goes_alone();
  if (alone && behind()) return false;
  perform(call, alone);
  return true;
}

void Service::perform(const wire::Call& call, bool alone) {
  switch (call.op) {
    case Op::acquire:
      return acquire(call, alone);
    case Op::peek:
      return await(engine_->async_peek(call.request), write_decision, alone);
    case Op::charge:
      return await(engine_->async_charge(call.request), write_charged, alone);
    case Op::reset:
      return await(engine_->async_reset(call.selection()), write_ok, alone);
    case Op::pause:
      return await(engine_->async_pause(call.selection(), call.length), write_ok, alone);
    case Op::release:
      return await(engine_->async_release(Ticket::parse(call.ticket), call.settlement()), write_ok, alone);
    case Op::renew:
      return await(engine_->async_renew(Ticket::parse(call.ticket)), write_ok, alone);
  }
}

void Service::acquire(const wire::Call& call, bool alone) {
  Later<Permit> first_try = Acquirer::try_first(*engine_, call.request, call.wait);
  Permit* permit = behind() ? nullptr : first_try.immediate();
  if (permit != nullptr && Acquirer::is_final(*permit, call.wait)) {
    unsent_.take(*permit, !call.request.id.empty());
    return write_decision(*permit, out());
  }
  defer<Acquirer>(write_decision, alone, unsent_, *engine_, call.request, call.wait, std::move(first_try));
}

}  // namespace weir::server::resp
