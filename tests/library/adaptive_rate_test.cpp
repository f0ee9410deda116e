#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "engine/estimators.hpp"
#include "library/manual_scheduler.hpp"
#include "system/load.hpp"
#include "weir/weir.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

class AdaptiveRate : public ::testing::Test {
 protected:
  /// Where it stands after a request in each of that many periods.
  std::int64_t after(int periods, Load load) {
    load_ = load;
    for (int i = 0; i < periods; ++i) {
      clock_.advance(10s);
      engine_.decide({"p"});
    }
    return engine_.stats().policies.at(0).limits.at(0).adaptive_count.value_or(0);
  }

  int admitted() {
    int count = 0;
    while (engine_.decide({"p"})) ++count;
    return count;
  }

  Load load_{.cpu = 0.5};
  ManualClock clock_;
  std::vector<Policy> policies_{
      {"p", {{.name = "rate", .algorithm = token_bucket(100, 1s), .adaptive = Adaptive{10, 200}}}}};
  Engine engine_{policies_, MemoryStore({.clock = &clock_}), {.load = [this] { return [this] { return load_; }; }}};
};

TEST_F(AdaptiveRate, FollowsTheFullerOfCpuAndMemory) {
  EXPECT_EQ(admitted(), 100);
  EXPECT_EQ(after(1, {.cpu = 0.81}), 80);
  EXPECT_EQ(admitted(), 79);
  EXPECT_EQ(after(1, {.memory = 0.81}), 64);
  EXPECT_EQ(after(1, {.cpu = 0.8}), 64);
  EXPECT_EQ(after(1, {.cpu = 0.1, .memory = 0.3}), 64);
  EXPECT_EQ(after(1, {.cpu = 0.29, .memory = 0.29}), 76);
  engine_.reload(policies_);
  EXPECT_EQ(after(0, {.cpu = 0.5}), 76);
}

TEST_F(AdaptiveRate, StaysWithinItsEndsAndRecovers) {
  EXPECT_EQ(after(30, {.cpu = 1}), 10);
  EXPECT_EQ(after(30, {}), 200);
  EXPECT_EQ(after(30, {.cpu = 1}), 10);
  clock_.advance(5min);  // with no request at all
  EXPECT_EQ(after(1, {}), 200);
}

TEST_F(AdaptiveRate, AWaiterGoesAsSoonAsTheCountRises) {
  engine_.reload({{"p", {{.name = "rate", .algorithm = sliding_window(100, 1h), .adaptive = Adaptive{10, 200}}}}});
  ASSERT_EQ(admitted(), 100);
  testing::ManualScheduler loop{clock_};
  const auto& call = loop.start(engine_.async_acquire({"p"}));
  loop.advance(25s, 1s);
  load_ = {};
  loop.advance(1min, 1s);
  EXPECT_TRUE(call.granted());
  EXPECT_EQ(call.ended_at, 30s);
}

TEST(FollowLoad, AlwaysMovesAndKeepsThreeDigits) {
  constexpr detail::Span span{1, bounds::max_count};
  const Adaptive gentle{.down = Portion{999'999}, .up = Portion{1'000'001}};
  EXPECT_EQ(detail::follow_load(1, span, {}, {}, 1), 2);
  EXPECT_EQ(detail::follow_load(12'345, span, {}, {}, 1), 14'800);
  EXPECT_EQ(detail::follow_load(1000, span, gentle, {}, 1), 1010);
  EXPECT_EQ(detail::follow_load(1000, span, gentle, {.cpu = 1}, 1), 999);
  EXPECT_EQ(detail::follow_load(1, span, gentle, {}, INT64_MAX), bounds::max_count);
}

/// A machine of two CPUs, with a tenth of its memory in use.
class LoadMeters : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
    write("proc/meminfo", "MemTotal: 1000000 kB\nMemFree: 1000 kB\nMemAvailable: 900000 kB\n");
    write("proc/stat", "cpu  0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0\nintr 5\n");
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    const auto path = std::filesystem::path(root_) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  /// Ten seconds pass between its readings.
  [[nodiscard]] LoadMeter meter(std::vector<int> cpus = {0, 1}) const {
    return detail::load_meter(
        {root_, [now = 0.0]() mutable { return now += 10; }, [allowed = std::move(cpus)] { return allowed; }});
  }

  std::string root_ = ::testing::TempDir() + "weir-load-XXXXXX";
};

TEST_F(LoadMeters, ReadTheMachineAndOnlyTheCpusAllowed) {
  const LoadMeter both = meter();
  const LoadMeter pinned = meter({1});
  write("proc/stat", "cpu  9 9 9 9\ncpu0 100 0 0 800 100 0 0 0 100 0\ncpu1 600 0 200 100 0 0 50 50 0 0\n");
  const Load load = both();
  EXPECT_DOUBLE_EQ(load.cpu, 0.5);
  EXPECT_DOUBLE_EQ(load.memory, 0.1);
  EXPECT_DOUBLE_EQ(pinned().cpu, 0.9);
  EXPECT_DOUBLE_EQ(pinned().cpu, 0);
}

TEST_F(LoadMeters, ReadVersionTwoUpThroughItsAncestors) {
  write("proc/self/cgroup", "0::/pod/app\n");
  write("proc/self/mountinfo",
        "20 1 8:1 / / rw - ext4 /dev/a rw\n30 20 0:26 / /cg rw shared:4 - cgroup2 none rw\n");
  write("cg/pod/app/cpu.max", "max 100000\n");
  write("cg/pod/app/memory.max", "max\n");
  write("cg/pod/app/memory.current", "100\n");
  write("cg/pod/cpu.max", "50000 100000\n");
  write("cg/pod/cpu.stat", "usage_usec 7000000\n");
  write("cg/pod/memory.max", "1000\n");
  write("cg/pod/memory.current", "1000\n");
  write("cg/pod/memory.stat", "anon 400\ninactive_file 500\nactive_file 100\n");
  const LoadMeter read = meter();
  write("cg/pod/cpu.stat", "usage_usec 11500000\n");
  const Load load = read();
  EXPECT_DOUBLE_EQ(load.cpu, 0.9);
  EXPECT_DOUBLE_EQ(load.memory, 0.4);
  EXPECT_EQ(detail::cgroup_memory_cap(root_), 1000U);
}

TEST_F(LoadMeters, ReadVersionOneInAContainerThatSeesOnlyItsOwnPart) {
  write("proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/\n");
  write("proc/self/mountinfo",
        "29 20 0:25 / /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
        "30 20 0:26 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
        "31 20 0:27 /docker/a /cg/memory ro - cgroup cgroup rw,memory\n");
  write("cg/cpu/cpu.cfs_quota_us", "200000\n");
  write("cg/cpu/cpu.cfs_period_us", "100000\n");
  write("cg/memory/memory.limit_in_bytes", "1000\n");
  write("cg/memory/memory.usage_in_bytes", "950\n");
  write("cg/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n");
  const LoadMeter read = meter();
  write("cg/cpu/cpuacct.usage", "5000000000\n");
  const Load load = read();
  EXPECT_DOUBLE_EQ(load.cpu, 0.25);
  EXPECT_DOUBLE_EQ(load.memory, 0.85);
  EXPECT_EQ(detail::cgroup_memory_cap(root_), 1000U);

  write("cg/cpu/cpu.cfs_quota_us", "-1\n");
  write("cg/cpu/cpuacct.usage", "9000000000\n");
  write("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
  const Load unlimited = read();
  EXPECT_DOUBLE_EQ(unlimited.cpu, 0);
  EXPECT_DOUBLE_EQ(unlimited.memory, 0.1);
  EXPECT_EQ(detail::cgroup_memory_cap(root_), SIZE_MAX);
}

TEST_F(LoadMeters, ReadTheRealSystem) {
  const Load load = system_load()();
  EXPECT_GT(load.memory, 0);
  EXPECT_GE(load.cpu, 0);
}

}  // namespace
}  // namespace weir
