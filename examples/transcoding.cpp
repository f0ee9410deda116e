// A worker that shares its limits with every other copy of this program, on any machine. See transcoding.py.
//
//   transcoding [RULES [VIDEOS [MILLISECONDS_EACH]]]

#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <weir/redis.hpp>
#include <weir/rules.hpp>
#include <weir/weir.hpp>

using namespace std::chrono_literals;

void report(int video, const char* event) {
  const auto microseconds = std::chrono::steady_clock::now().time_since_epoch() / 1us;
  std::cout << microseconds << " video " << video << ' ' << event << '\n' << std::flush;
}

void transcode(int video, std::chrono::milliseconds length) {
  report(video, "begins");
  std::this_thread::sleep_for(length);  // in place of ffmpeg
  report(video, "ends");
}

int main(int argc, char** argv) {
  try {
    const weir::Rules rules = weir::load_rules(argc > 1 ? argv[1] : "examples/transcoding.yaml");
    const int videos = argc > 2 ? std::stoi(argv[2]) : 1;
    const std::chrono::milliseconds length{argc > 3 ? std::stoi(argv[3]) : 100};

    weir::Engine engine{rules.policies, weir::open_store(rules.store, rules.redis)};
    // A call keeps its slot however long it takes. If the process dies, the slot's lease runs out.
    const auto guarded = weir::guard(transcode, engine, "transcode").wait(1h);
    for (int video = 1; video <= videos; ++video) guarded(video, length);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
