#include "server/rules_watcher.hpp"

#include <fstream>
#include <sstream>
#include <utility>

#include "server/failure.hpp"
#include "server/log.hpp"

namespace weir::server {

RulesWatcher::RulesWatcher(std::filesystem::path file)
    : file_(std::move(file)), latest_(read()), tried_(latest_), first_(load_rules(file_)) {}

void RulesWatcher::poll(Engine& engine) {
  const Reading before = std::exchange(latest_, read());
  if (latest_ == before && latest_ != tried_) apply(engine);
}

void RulesWatcher::reload(Engine& engine) {
  latest_ = read();
  apply(engine);
}

RulesWatcher::Reading RulesWatcher::read() const {
  // A pipe gives its rules once, to load_rules(), and opening it again could block.
  std::error_code error;
  if (!std::filesystem::is_regular_file(file_, error)) return {{}, error ? error.message() : "not a regular file"};
  const std::ifstream in(file_, std::ios::binary);
  if (!in) return {{}, last_system_error()};
  std::ostringstream text;
  text << in.rdbuf();
  return {std::move(text).str(), {}};
}

void RulesWatcher::apply(Engine& engine) {
  tried_ = latest_;
  try {
    if (!tried_.error.empty()) throw InvalidRule(file_.string() + ": " + tried_.error);
    const Rules rules = parse_rules(tried_.text, file_.string());
    engine.reload(rules.policies);
    log::info("reloaded the rules from " + file_.string());
    if (rules.memory.max_keys != first_.memory.max_keys || rules.memory.max_bytes != first_.memory.max_bytes) {
      log::warn("the change to \"memory\" takes effect only after a restart");
    }
    ++reloads_;
  } catch (const std::exception& error) {
    log::error(std::string("reload failed, so the old rules stay: ") + error.what());
    ++failed_reloads_;
  }
}

}  // namespace weir::server
