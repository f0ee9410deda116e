#include "server/rules_watcher.hpp"

#include <tuple>
#include <utility>

#include "rules/document.hpp"
#include "server/log.hpp"
#include "server/storage.hpp"

namespace weir::server {
namespace {

auto caps(const Rules& rules) {
  return std::tie(rules.redis.memory.max_keys, rules.redis.memory.max_bytes, rules.sets_max_bytes);
}

auto redis_settings(const Rules& rules) {
  const RedisOptions& redis = rules.redis;
  return std::tie(redis.prefix, redis.timeout, redis.hash_tags, redis.remember_refusals, redis.ca_file,
                  redis.cert_file, redis.key_file);
}

}  // namespace

RulesWatcher::RulesWatcher(std::filesystem::path file, std::string store_flag)
    : file_(std::move(file)),
      store_flag_(std::move(store_flag)),
      changes_(read()),
      first_(file_.empty() ? Rules{} : load_rules(file_)) {}

bool RulesWatcher::poll(Engine& engine, bool urgent) {
  if (file_.empty()) return false;
  Reading reading = read();
  if (!reading.error.empty() && out_of_descriptors()) {  // which is no change to the file
    log::write(log::rare("rules_unread", log::Level::error), reading.error);
    return false;
  }
  return changes_.take(std::move(reading), urgent) && apply(changes_.taken(), engine);
}

bool RulesWatcher::impose(const std::string& text, Engine& engine) {
  const Reading imposed{text, {}};
  if (read() == imposed) changes_.take(imposed, true);
  return apply(imposed, engine);
}

std::shared_ptr<const Rules> RulesWatcher::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

std::shared_ptr<const std::string> RulesWatcher::text() const {
  const std::lock_guard lock(mutex_);
  return text_;
}

Rules RulesWatcher::parse(std::string_view text) const {
  const MemoryReserve::Withheld from_large_files;
  Rules rules = parse_rules(text, file_.string());
  // What would stop the next start should not pass unseen now.
  if (rules.store != first_.store || redis_settings(rules) != redis_settings(first_)) redis_url(rules, store_flag_);
  return rules;
}

RulesWatcher::Reading RulesWatcher::read() const {
  // A pipe gives its rules once, to load_rules(), and opening it again could block.
  std::error_code error;
  if (!std::filesystem::is_regular_file(file_, error)) {
    return {{}, file_.string() + ": " + (error ? error.message() : "not a regular file")};
  }
  try {
    return {rules::read_text(file_), {}};
  } catch (const InvalidRule& failure) {
    return {{}, failure.what()};
  }
}

bool RulesWatcher::apply(const Reading& reading, Engine& engine) {
  try {
    if (!reading.error.empty()) throw InvalidRule(reading.error);
    const Rules rules = parse(reading.text);
    engine.reload(rules.policies);
    routes_.replace(rules);
    log::write({"reloaded"}, "reloaded the rules from " + file_.string());
    for (const std::string& warning : restart_warnings(rules)) log::warn(warning);
    const std::lock_guard lock(mutex_);
    current_ = std::make_shared<Rules>(rules);
    text_ = std::make_shared<std::string>(reading.text);
    last_reload_failed_ = false;
    ++reloads_;
    return true;
  } catch (const std::exception& error) {
    changes_.note_failure(error);
    log::write({"reload_failed", log::Level::error},
               std::string("reload failed, so the old rules stay: ") + cause_of(error));
    last_reload_failed_ = true;
    ++failed_reloads_;
    return false;
  }
}

std::vector<std::string> RulesWatcher::restart_warnings(const Rules& rules) const {
  std::vector<std::string> warnings;
  const auto warn = [&](const std::string& key) {
    warnings.push_back("the change to \"" + key +
                       "\" takes effect only after a restart; the server goes on as it started");
  };
  if (rules.store != first_.store && store_flag_.empty()) warn("store");
  if (redis_settings(rules) != redis_settings(first_)) warn("redis");
  if (caps(rules) != caps(first_)) warn("memory");
  return warnings;
}

}  // namespace weir::server
