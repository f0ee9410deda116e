// From one key to ten million. The limits are such as a login has, so busy keys are refused and the others pass.

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "survey/survey.hpp"
#include "weir/metrics.hpp"

namespace weir::bench {
namespace {

using Order = KeyStream::Order;

constexpr std::size_t million = 1'000'000;
constexpr MemoryOptions roomy{.max_keys = 100 * million, .max_bytes = std::size_t{16} << 30U};

Algorithm login_limit(Kind kind) { return algorithm_of(kind, 23, 24h * 3); }

const KeyStream& stream_of(std::size_t keys, Order order) {
  static std::map<std::pair<std::size_t, Order>, KeyStream> streams;
  return streams.try_emplace({keys, order}, keys, order).first->second;
}

/// Tries keys through a KeyedLimiter or an Engine. They are padded to 200 bytes if `long_keys` is set.
class Door {
 public:
  Door(Kind kind, bool engine, bool long_keys = false) : padded_(long_keys ? 200 : 0, '/') {
    if (engine) {
      engine_.emplace(std::vector{per_user(login_limit(kind))}, store);
    } else {
      limiter_.emplace(login_limit(kind), roomy);
    }
  }

  Permit try_key(std::string_view key) {
    if (!padded_.empty()) key = (std::ranges::copy(key, padded_.begin()), padded_);
    return engine_ ? engine_->try_acquire(request_for(key)) : limiter_->try_acquire(key);
  }

  /// Each key's first permit is kept, so that keys of slots stay.
  double fill(std::size_t keys) {
    held_.resize(keys);
    return time_each(keys, [&] {
      for (std::size_t index = 0; index < keys; ++index) held_[index] = try_key(Key(index).text());
    });
  }

  MemoryStore store{roomy};

 private:
  std::string padded_;
  std::optional<Engine> engine_;
  std::optional<KeyedLimiter> limiter_;
  std::vector<Permit> held_;
};

Entrant tries(const std::shared_ptr<Door>& door, std::size_t keys, Order order) {
  const KeyStream& stream = stream_of(keys, order);
  return {loop_of([door, &stream](std::size_t at) { return door->try_key(stream[at]).allowed(); }), Path::either};
}

Table::Figures key_figures(Kind kind, bool engine) {
  double first_use = 0;
  const auto filled = [&](std::size_t keys, bool long_keys) {
    auto door = std::make_shared<Door>(kind, engine, long_keys);
    first_use = door->fill(keys);
    return door;
  };
  std::vector entrants{tries(filled(1, false), 1, Order::random), tries(filled(1000, false), 1000, Order::random),
                       tries(filled(1000, true), 1000, Order::random)};
  const Entrant long_keys = tries(filled(million, true), million, Order::random);
  const auto door = filled(million, false);
  entrants.insert(entrants.end(),
                  {tries(door, million, Order::zipf), tries(door, million, Order::random), long_keys});
  const std::vector<double> times = sprint(entrants);
  Table::Figures figures(times.begin(), times.end());
  figures.emplace_back(first_use);
  return figures;
}

/// Through decide(), so that slots are held by tickets and are saved.
Table::Figures large_store_figures(Kind kind, std::size_t keys) {
  ManualClock clock(Time{24h * 20'000});
  MemoryOptions options = roomy;
  options.clock = &clock;
  const MemoryStore store(options);
  Engine engine({per_user(login_limit(kind))}, store);
  Table::Figures figures{time_each(keys, [&] {
    for (std::size_t index = 0; index < keys; ++index) engine.decide(request_for(Key(index).text()));
  })};
  const std::size_t bytes = store.stats().bytes;

  std::vector<Entrant> entrants;
  for (const Order order : {Order::zipf, Order::random}) {
    const auto call = [&engine, &stream = stream_of(keys, order)](std::size_t at) {
      return engine.try_acquire(request_for(stream[at])).allowed();
    };
    entrants.push_back({loop_of(call), Path::either});
  }
  for (const double time : sprint(entrants)) figures.emplace_back(time);

  std::stringstream snapshot(std::string(2 * bytes, '\0'));  // so that growing it is not timed
  figures.emplace_back(time_each(keys, [&] { store.save(snapshot); }));
  const auto length = static_cast<std::size_t>(snapshot.tellp());
  std::string saved = std::move(snapshot).str();
  saved.resize(length);
  std::istringstream source(std::move(saved));
  std::optional<MemoryStore> loaded;
  figures.emplace_back(time_each(keys, [&] { loaded = MemoryStore::load(source, options); }));
  figures.emplace_back(time_each(keys, [&] { store_stats(store); }));
  clock.advance(24h * 30);
  figures.emplace_back(time_each(keys, [&] { store.sweep(); }));
  figures.emplace_back(static_cast<double>(bytes) / static_cast<double>(keys));
  return figures;
}

}  // namespace

void key_table(const Report& choice) {
  Table table(
      choice, "Keys",
      {"1", "1,000", "1,000 of 200 bytes", "A million, Zipf", "A million", "A million of 200 bytes", "A new key"});
  for (const Kind kind : all_kinds) {
    table.add("`KeyedLimiter`: " + label_of(kind), [&] { return key_figures(kind, false); });
  }
  for (const Kind kind : all_kinds)
    table.add("`Engine`: " + label_of(kind), [&] { return key_figures(kind, true); });
}

void large_store_table(const Report& choice) {
  Table table(choice, "Large store",
              {"A new key", "Zipf", "Uniform", "Save", "Load", "`store_stats`", "Sweep", "Bytes"});
  for (const Kind kind : all_kinds) {
    table.add("A million: " + label_of(kind), [&] { return large_store_figures(kind, million); });
  }
  for (const Kind kind : {Kind::token_bucket, Kind::sliding_window}) {
    table.add("Ten million: " + label_of(kind), [&] { return large_store_figures(kind, 10 * million); });
  }
}

}  // namespace weir::bench
