// weir_overload_bench PLOT.svg: the adaptive limit beside no limit and a fixed one, and then on many back ends.

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <vector>

#include "overload/plot.hpp"
#include "overload/scenarios.hpp"

namespace weir::overload {
namespace {

bool meets_goal(const Figures& score) { return score.goodput >= least_goodput && score.p99 <= most_p99; }

bool compare(const char* plot_path) {
  const Scenario scenario = headline();
  const std::array contenders{
      Contender{"no limit", "#c8372d", Run(scenario, std::nullopt)},
      Contender{"fixed at " + std::to_string(headline_slots), "#e69f00",
                Run(scenario, fixed_limit(headline_slots))},
      Contender{"adaptive", "#0067b1", Run(scenario, adaptive_limit(headline_slots, 1000))}};
  std::puts("Goodput as a part of capacity, and p99 as a multiple of the unloaded one");
  for (std::size_t phase = 1; phase < scenario.phases.size(); ++phase) {
    std::printf("%-28s", scenario.phases[phase].name.c_str());
    for (const Contender& contender : contenders) {
      const Figures score = contender.run.score(phase);
      std::printf("  %s %5.1f%% %4.1fx", contender.name.c_str(), 100 * score.goodput, score.p99);
    }
    std::puts("");
  }
  std::ofstream file(plot_path);
  plot(file, scenario, contenders);
  return static_cast<bool>(file.flush());
}

std::vector<Scenario> back_ends(std::initializer_list<int> sizes, int nodes) {
  constexpr std::array latencies{0.001, 0.03, 1.0};
  std::vector<Scenario> all;
  for (const int workers : sizes) {
    for (const Spread spread : {Spread::constant, Spread::exponential, Spread::heavy}) {
      for (std::size_t kind = 0; kind < 4; ++kind) {
        const std::size_t number = all.size();
        // At most 100,000 calls a second, which keeps the run short.
        const double latency = std::max(latencies.at(number % latencies.size()), workers / 1e5);
        const Scenario back_end{workers, latency, spread, {}, kind >= 2, nodes, 500 + number};
        all.push_back(with_every_change(back_end, 10'000.0 * nodes, kind % 2 == 1));
      }
    }
  }
  return all;
}

void print_miss(const Scenario& scenario, const Phase& phase, const Figures& score) {
  constexpr std::array spreads{"constant", "narrow", "exponential", "heavy"};
  std::printf("miss: %d %s, %g s %s, first load %gx, %s: %.1f%% %.1fx\n", scenario.workers,
              scenario.shares_cores ? "cores" : "workers", scenario.latency,
              spreads.at(static_cast<std::size_t>(scenario.spread)), scenario.phases.front().load,
              phase.name.c_str(), 100 * score.goodput, score.p99);
}

void sweep(const std::vector<Scenario>& scenarios) {
  std::map<std::size_t, std::vector<Figures>> by_phase;
  std::puts("");
  for (const Scenario& scenario : scenarios) {
    const int share = scenario.workers / scenario.nodes;
    const bool from_cold = scenario.phases.front().load > 1;
    const Run run(scenario, adaptive_limit(from_cold ? share * 10 : share / 2, std::int64_t{share} * 50));
    for (std::size_t phase = 1; phase < scenario.phases.size(); ++phase) {
      const Figures score = by_phase[phase].emplace_back(run.score(phase, settling));
      if (!meets_goal(score)) print_miss(scenario, scenario.phases[phase], score);
    }
  }
  std::printf("%zu back ends, %d node(s): how many meet both goals; median and worst goodput and p99\n",
              scenarios.size(), scenarios.front().nodes);
  for (auto& [phase, scores] : by_phase) {
    std::printf("%-20s %3td", scenarios.front().phases[phase].name.c_str(),
                std::ranges::count_if(scores, meets_goal));
    std::ranges::sort(scores, {}, &Figures::goodput);
    std::printf("  %5.1f%% %5.1f%%", 100 * scores[scores.size() / 2].goodput, 100 * scores.front().goodput);
    std::ranges::sort(scores, {}, &Figures::p99);
    std::printf("  %4.1fx %4.1fx\n", scores[scores.size() / 2].p99, scores.back().p99);
  }
}

}  // namespace
}  // namespace weir::overload

int main(int count, char** arguments) {
  using namespace weir::overload;
  if (count != 2 || !compare(arguments[1])) {
    std::fputs("weir_overload_bench takes the path of an SVG file that it can write\n", stderr);
    return 1;
  }
  sweep(back_ends({4, 10, 60, 1000}, 1));
  sweep(back_ends({24, 120}, 3));
}
