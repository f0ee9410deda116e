// A policy of four limits against one keyed decision.

#include <string>

#include "allocations.hpp"
#include "rows.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t keys = 1'000;

/// `work` sets the limit on users. The other three always have room.
Policy checkout(const Workload& work) {
  const Algorithm roomy = bucket_for(work.path == Path::admit ? work : admitting);
  return {"checkout",
          {{"client", roomy, {"ip"}},
           {"buyer", bucket_for(work), {"user"}},
           {"item", sliding_counter(admitting.count, 1s), {"item"}},
           {"total", bucket_for(admitting)}}};
}

void policy_row(Report& report, const Workload& work) {
  const std::string name = std::string("policy-of-4/") + work.name;
  if (!report.wants(name)) return;
  const KeyStream stream(keys, KeyStream::Order::random);
  Engine engine({checkout(work)});
  for (std::size_t index = 0; index < keys; ++index) {
    const Key key(index);
    engine.decide({"checkout", {{"ip", key.text()}, {"user", key.text()}, {"item", key.text()}}, work.first_cost});
  }
  const Loop policy = loop_of([&](std::size_t number) {
    Request request;
    request.policy = "checkout";
    request.attrs.emplace_back("ip", stream[number]);
    request.attrs.emplace_back("user", stream[number + 1]);
    request.attrs.emplace_back("item", stream[number + 2]);
    return engine.try_acquire(request).allowed();
  });

  const Times times = race(name, policy, keyed_loop(filled_limiter(work, keys), stream), work.path);
  report.add({name, times.ours, times.other, times.ours / times.other, "x", at_most(6)});

  constexpr std::size_t decisions = 128 * stride;
  const std::size_t before = allocations();
  for (std::size_t first = 0; first < decisions; first += stride) policy(first);
  const auto made = static_cast<double>(allocations() - before);
  report.add({.name = name + "/allocations",
              .result = made,
              .unit = "",
              .goal = at_most(0),
              .note = "in " + std::to_string(decisions) + " decisions"});
}

}  // namespace

void policy_rows(Report& report) {
  report.section("Times as slow as one keyed decision", "policy ns", "keyed ns");
  for (const Workload& work : {admitting, admitting_live, refusing}) policy_row(report, work);
}

}  // namespace weir::bench
