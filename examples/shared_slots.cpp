// Jobs that share three slots with every other copy of this program, on any machine:
//
//   shared_slots [RULES [JOBS [MILLISECONDS_EACH]]]

#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <weir/redis.hpp>
#include <weir/rules.hpp>
#include <weir/weir.hpp>

int main(int argc, char** argv) {
  try {
    const weir::Rules rules = weir::load_rules(argc > 1 ? argv[1] : "examples/redis.yaml");
    const int jobs = argc > 2 ? std::stoi(argv[2]) : 1;
    const std::chrono::milliseconds length{argc > 3 ? std::stoi(argv[3]) : 100};

    weir::Engine engine{rules.policies, weir::open_store(rules.store, rules.redis)};
    for (int job = 1; job <= jobs; ++job) {
      // The permit keeps its slot however long the job takes. If the process dies, the slot's lease runs out.
      const weir::Permit permit = engine.acquire({.policy = "exports"});
      std::cout << "job " << job << " begins\n" << std::flush;
      std::this_thread::sleep_for(length);
      std::cout << "job " << job << " ends\n" << std::flush;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
