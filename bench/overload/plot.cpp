#include "overload/plot.hpp"

#include <cmath>
#include <functional>
#include <iomanip>
#include <numeric>
#include <string_view>
#include <vector>

#include "overload/scenarios.hpp"

namespace weir::overload {
namespace {

constexpr double left = 56;
constexpr double width = 760;
constexpr double height = 140;
constexpr double first_top = 84;
constexpr double pitch = 180;
constexpr double seconds_a_point = 2;

struct Panel {
  std::string_view title;
  std::vector<int> ticks;  ///< from the bottom to the top
  bool logarithmic;
  std::function<double(const Run&, double from)> value;  ///< negative for none
  std::function<double(const Phase&)> mark;
};

class Canvas {
 public:
  Canvas(std::ostream& out, const Scenario& scenario)
      : out_(&out),
        scenario_(&scenario),
        seconds_(std::accumulate(scenario.phases.begin(), scenario.phases.end(), 0.0,
                                 [](double sum, const Phase& phase) { return sum + phase.seconds; })) {}

  void text(double x, double y, std::string_view words, std::string_view style = "") const {
    *out_ << "<text x='" << x << "' y='" << y << "' " << style << '>' << words << "</text>\n";
  }

  void line(double x, double y, double to_x, double to_y, std::string_view style) const {
    *out_ << "<path d='M" << x << ',' << y << 'L' << to_x << ',' << to_y << "' " << style << "/>\n";
  }

  void draw_phases(double bottom) const {
    double start = 0;
    for (const Phase& phase : scenario_->phases) {
      text(x_of(start + (phase.seconds / 2)), first_top - 30, phase.name, "text-anchor='middle' fill='#555'");
      text(x_of(start), bottom + 18, std::to_string(std::lround(start)) + " s", "text-anchor='middle'");
      start += phase.seconds;
    }
    text(x_of(start), bottom + 18, std::to_string(std::lround(start)) + " s", "text-anchor='middle'");
  }

  void draw(const Panel& panel, double top, std::span<const Contender> contenders) const {
    const auto scaled = [&](double value) { return panel.logarithmic ? std::log(value) : value; };
    const auto y_of = [&](double value) {
      const double low = scaled(panel.ticks.front());
      return top + (height * (1 - ((scaled(value) - low) / (scaled(panel.ticks.back()) - low))));
    };
    text(left, top - 8, panel.title, "font-weight='bold'");
    for (const int tick : panel.ticks) {
      line(left, y_of(tick), left + width, y_of(tick), "stroke='#e4e4e4'");
      text(left - 8, y_of(tick) + 4, std::to_string(tick), "text-anchor='end'");
    }
    double start = 0;
    for (const Phase& phase : scenario_->phases) {
      line(x_of(start), top, x_of(start), top + height, "stroke='#bbb'");
      const double y = y_of(panel.mark(phase));
      line(x_of(start), y, x_of(start + phase.seconds), y, "stroke='#222' stroke-dasharray='4'");
      start += phase.seconds;
    }
    for (const Contender& contender : contenders) {
      *out_ << "<polyline fill='none' stroke-width='2' stroke='" << contender.colour << "' points='";
      for (int point = 0; point * seconds_a_point < seconds_; ++point) {
        const double value = panel.value(contender.run, point * seconds_a_point);
        if (value >= 0) *out_ << x_of((point + 0.5) * seconds_a_point) << ',' << y_of(value) << ' ';
      }
      *out_ << "'/>\n";
    }
  }

 private:
  [[nodiscard]] double x_of(double time) const { return left + (width * time / seconds_); }

  std::ostream* out_;
  const Scenario* scenario_;
  double seconds_;
};

}  // namespace

void plot(std::ostream& out, const Scenario& scenario, std::span<const Contender> contenders) {
  const std::vector<Panel> panels{
      {"Goodput, calls a second (dashed: capacity)",
       {0, 100, 200, 300, 400},
       false,
       [](const Run& run, double from) { return run.between(from, from + seconds_a_point).goodput; },
       [&](const Phase& phase) { return scenario.capacity(phase); }},
      {"p99 latency, ms (dashed: 3x unloaded)",
       {100, 200, 500, 1000, 2000},
       true,
       [](const Run& run, double from) { return 1000 * run.between(from, from + seconds_a_point).p99; },
       [&](const Phase& phase) { return 1000 * most_p99 * scenario.unloaded_p99(phase); }},
      {"Limit, calls at once (dashed: workers)",
       {0, 40, 80, 120},
       false,
       [](const Run& run, double from) {
         const std::int64_t limit = run.limit_at(from + (seconds_a_point / 2));
         return limit > 0 ? static_cast<double>(limit) : -1;
       },
       [&](const Phase& phase) { return scenario.workers * phase.workers; }}};

  out << std::fixed << std::setprecision(1)
      << "<svg xmlns='http://www.w3.org/2000/svg' width='840' height='616' viewBox='0 0 840 616' "
         "font-family='sans-serif' font-size='13'>\n<rect width='840' height='616' fill='#fff'/>\n";
  const Canvas canvas(out, scenario);
  double x = left;
  for (const Contender& contender : contenders) {
    canvas.line(x, 20, x + 24, 20, "stroke-width='3' stroke='" + contender.colour + "'");
    canvas.text(x + 30, 24, contender.name);
    x += 160;
  }
  double top = first_top;
  for (const Panel& panel : panels) {
    canvas.draw(panel, top, contenders);
    top += pitch;
  }
  canvas.draw_phases(top - pitch + height);
  out << "</svg>\n";
}

}  // namespace weir::overload
