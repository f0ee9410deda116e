// Each operation of each interface, with each algorithm.

#include <algorithm>
#include <deque>
#include <type_traits>

#include "survey/survey.hpp"

namespace weir::bench {
namespace {

/// Each passes a leaky bucket once a microsecond at most, so they take turns.
constexpr std::size_t users = 1'000;

bool is_rate(Kind kind) { return kind != Kind::concurrency; }
bool is_bucket(Kind kind) { return kind == Kind::token_bucket || kind == Kind::leaky_bucket; }
bool is_any(Kind /*kind*/) { return true; }

/// For calls that pass at once.
class ImmediateLoop final : public Scheduler {
 public:
  void post(Task task) override { task_ = std::move(task); }
  Task after(Duration /*delay*/, Task /*task*/) override {
    return [] {};
  }

  bool run(Acquisition acquisition) {
    bool allowed = false;
    const auto note = [&](Permit permit, const std::exception_ptr& /*error*/) { allowed = permit.allowed(); };
    const Pending pending = std::move(acquisition).start(*this, note);
    if (task_) std::exchange(task_, nullptr)();
    return allowed;
  }

 private:
  Task task_;
};

struct Limiters {
  explicit Limiters(const Algorithm& algorithm) {
    while (all.size() < users) held.push_back(all.emplace_back(algorithm).try_acquire());
  }
  Limiter& operator[](std::size_t number) { return all[number % users]; }

  std::vector<Limiter> all;
  std::vector<Permit> held;
};

struct Keyed {
  explicit Keyed(const Algorithm& algorithm) : limiter(algorithm) {
    while (held.size() < users) held.push_back(limiter.try_acquire(Key(held.size()).text()));
  }

  KeyedLimiter limiter;
  std::vector<Permit> held;
};

struct Policed {
  explicit Policed(const Algorithm& its_algorithm) : algorithm(its_algorithm), engine({per_user(algorithm)}) {
    while (held.size() < users) held.push_back(engine.try_acquire(request_for(Key(held.size()).text())));
  }

  Algorithm algorithm;
  Engine engine;
  std::vector<Permit> held;
  std::deque<Ticket> tickets;
};

/// The rows of one interface. `call` takes a `Subject` and the number of the call, and says if it was allowed.
template <class Subject>
struct Rows {
  template <class Call>
  void add(const std::string& operation, Call call, bool (*suits)(Kind) = is_any, Path path = Path::admit) {
    table.time(interface + operation, [&](std::size_t column) {
      const Kind kind = all_kinds.at(column);
      if (!suits(kind)) return Entrant{};
      const auto subject = std::make_shared<Subject>(path == Path::refuse ? strict(kind) : generous(kind));
      return Entrant{loop_of([subject, call](std::size_t number) { return call(*subject, number); }), path};
    });
  }

  template <class Call>
  void add_both(const std::string& operation, Call call) {
    add(operation + ", admitted", call);
    add(operation + ", refused", call, is_any, Path::refuse);
  }

  Table& table;
  std::string interface;
};

void limiter_rows(Table& table) {
  Rows<Limiters> rows{table, "`Limiter`: "};
  rows.add_both("`try_acquire`", [](Limiters& all, std::size_t at) { return all[at].try_acquire().allowed(); });
  rows.add("`acquire`", [](Limiters& all, std::size_t at) { return all[at].acquire().allowed(); });
  rows.add("`async_acquire`",
           [](Limiters& all, std::size_t at) { return ImmediateLoop().run(all[at].async_acquire()); });
  rows.add("`reserve`", [](Limiters& all, std::size_t at) { return all[at].reserve().allowed(); }, is_bucket);
  rows.add("`peek`", [](Limiters& all, std::size_t at) { return all[at].peek().allowed(); });
  rows.add("`charge`", [](Limiters& all, std::size_t at) { return all[at].charge(3), true; }, is_rate);
  rows.add("`reset` and a try",
           [](Limiters& all, std::size_t at) { return all[at].reset(), all[at].try_acquire().allowed(); });
}

void keyed_rows(Table& table, const KeyStream& keys) {
  constexpr std::size_t batch_size = 32;
  const auto on_key = [&](auto call) {
    return [&keys, call](Keyed& keyed, std::size_t at) { return call(keyed.limiter, keys[at]); };
  };
  const auto in_batches = [&keys](Keyed& keyed, std::size_t at) {
    if (at % batch_size != 0) return true;
    std::array<std::string_view, batch_size> batch;
    std::array<Decision, batch_size> decisions;
    for (std::string_view& key : batch) key = keys[at++];
    keyed.limiter.try_acquire_batch(batch, decisions);
    return std::ranges::all_of(decisions, &Decision::allowed);
  };
  Rows<Keyed> rows{table, "`KeyedLimiter`: "};
  rows.add_both("`try_acquire`",
                on_key([](auto& limiter, auto key) { return limiter.try_acquire(key).allowed(); }));
  rows.add("in batches of 32", in_batches, is_rate);
  rows.add("`acquire`", on_key([](auto& limiter, auto key) { return limiter.acquire(key).allowed(); }));
  rows.add("`async_acquire`",
           on_key([](auto& limiter, auto key) { return ImmediateLoop().run(limiter.async_acquire(key)); }));
  rows.add("`reserve`", on_key([](auto& limiter, auto key) { return limiter.reserve(key).allowed(); }), is_bucket);
  rows.add("`peek`", on_key([](auto& limiter, auto key) { return limiter.peek(key).allowed(); }));
  rows.add("`charge`", on_key([](auto& limiter, auto key) { return limiter.charge(key, 3), true; }), is_rate);
  rows.add("`reset` and a try",
           on_key([](auto& limiter, auto key) { return limiter.reset(key), limiter.try_acquire(key).allowed(); }));
}

template <class Call>
auto on_request(const KeyStream& keys, Call call) {
  return [&keys, call](Policed& policed, std::size_t at) {
    Request request = request_for(keys[at]);
    return call(policed.engine, request);
  };
}

void engine_rows(Rows<Policed>& rows, const KeyStream& keys) {
  const auto with = [&](auto call) { return on_request(keys, call); };
  rows.add_both("`try_acquire`",
                with([](Engine& engine, Request& ask) { return engine.try_acquire(ask).allowed(); }));
  rows.add("`acquire`", with([](Engine& engine, Request& ask) { return engine.acquire(ask).allowed(); }));
  rows.add("`async_acquire`",
           with([](Engine& engine, Request& ask) { return ImmediateLoop().run(engine.async_acquire(ask)); }));
  rows.add("`async_reserve`",
           with([](Engine& engine, Request& ask) { return engine.async_reserve(ask).get().allowed(); }));
  rows.add("`peek`", with([](Engine& engine, Request& ask) { return engine.peek(ask).allowed(); }));
  rows.add("`charge`", with([](Engine& engine, Request& ask) { return engine.charge(ask).allowed(); }), is_rate);
  rows.add("`reset` and a try", with([](Engine& engine, Request& ask) {
             return engine.reset({ask.policy, ask.attrs}) && engine.try_acquire(ask);
           }));
  rows.add("`pause` and a try", with([](Engine& engine, Request& ask) {
             return engine.pause({ask.policy, ask.attrs}, 1min) && !engine.try_acquire(ask);
           }));
  rows.add("a new `id`", [&keys](Policed& policed, std::size_t at) {
    const Key id(at);
    Request request = request_for(keys[at]);
    request.id = id.text();
    return policed.engine.decide(request).allowed();
  });
  rows.add("a repeated `id`",
           with([](Engine& engine, Request& ask) { return ask.id = "order-1", engine.decide(ask).allowed(); }));
  rows.add("a guard", [&keys](Policed& policed, std::size_t at) {
    const auto user_of = [](std::string_view user) { return user; };
    return !guard(user_of, policed.engine, "api").attr("user", user_of)(keys[at]).empty();
  });
  const auto submit = [&keys](Policed& policed, std::size_t at) {
    const Item item{"space", keys[at], &policed.algorithm};
    return policed.engine.async_submit({&item, 1}).get().allowed;
  };
  rows.add("an `Item`", submit, [](Kind kind) { return kind == Kind::token_bucket || kind == Kind::fixed_window; });
}

Ticket ticket_for(Engine& engine, Request request) {
  request.hold = 10min;
  request.cost = 5;
  return engine.decide(request).ticket();
}

void ticket_rows(Rows<Policed>& rows, const KeyStream& keys) {
  const auto with = [&](auto call) { return on_request(keys, call); };
  rows.add("a ticket, released",
           with([](Engine& engine, Request& ask) { return engine.release(ticket_for(engine, ask)); }));
  rows.add("a ticket, settled",
           with([](Engine& engine, Request& ask) { return engine.release(ticket_for(engine, ask), {.cost = 2}); }));
  const auto oldest_of_many = [](Policed& policed, std::size_t /*at*/) {
    constexpr std::size_t open = 10'000;
    while (policed.tickets.size() <= open)
      policed.tickets.push_back(ticket_for(policed.engine, request_for("one")));
    const Ticket oldest = policed.tickets.front();
    policed.tickets.pop_front();
    return policed.engine.release(oldest, {.cost = 2});
  };
  rows.add("the same, with 10,000 open on one key", oldest_of_many,
           [](Kind kind) { return kind != Kind::warm_up; });
  rows.add("`renew`", [&keys](Policed& policed, std::size_t at) {
    std::deque<Ticket>& tickets = policed.tickets;
    while (tickets.size() < users) tickets.push_back(ticket_for(policed.engine, request_for(keys[tickets.size()])));
    return policed.engine.renew(tickets[at % users]);
  });
}

}  // namespace

void operation_table(const Report& choice) {
  std::vector<std::string> columns(all_kinds.size());
  std::ranges::transform(all_kinds, columns.begin(), label_of);
  Table table(choice, "Operation", columns);
  const KeyStream keys(users, KeyStream::Order::in_turn);
  limiter_rows(table);
  keyed_rows(table, keys);
  Rows<Policed> rows{table, "`Engine`: "};
  engine_rows(rows, keys);
  ticket_rows(rows, keys);
}

}  // namespace weir::bench
