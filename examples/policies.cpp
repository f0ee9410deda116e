// A policy from a rules file: charge an estimate first, and settle the real cost afterwards.

#include <iostream>
#include <string_view>
#include <weir/rules.hpp>
#include <weir/weir.hpp>

void chat(weir::Engine& engine, std::string_view tenant) {
  weir::Permit permit =
      engine.try_acquire({.policy = "chat", .attrs = {{"tenant", tenant}}, .costs = {{"tokens", 6000}}});
  if (!permit) {
    std::cout << tenant << ": " << to_string(permit.reason()) << ", by " << permit.limit()->name << '\n';
    return;
  }
  // The call to the model goes here. If it throws, the permit still frees its slot.
  if (permit.settle({.costs = {{"tokens", 2500}}})) std::cout << tenant << ": answered\n";
}

int main(int argc, char** argv) {
  try {
    const weir::Rules rules = weir::load_rules(argc > 1 ? argv[1] : "examples/llm_budget.yaml");
    weir::Engine engine{rules.policies, weir::MemoryStore{rules.redis.memory}};
    for (const char* tenant : {"acme", "acme", "acme", "globex"}) chat(engine, tenant);
  } catch (const weir::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
