#include "server/envoy_watcher.hpp"

#include <algorithm>
#include <utility>

#include "server/log.hpp"

namespace weir::server {

using envoy::ConfigFiles;

EnvoyWatcher::EnvoyWatcher(std::filesystem::path path, const std::vector<Policy>& policies)
    : path_(std::move(path)), changes_(path_.empty() ? ConfigFiles{} : ConfigFiles::read(path_)) {
  domains_.set_policies(policies);
  load();
}

bool EnvoyWatcher::poll(bool urgent) {
  if (path_.empty() || !changes_.take(ConfigFiles::read(path_), urgent)) return false;
  try {
    load();
  } catch (const std::exception& error) {
    changes_.note_failure(error);
    log::write({"reload_failed", log::Level::error},
               std::string("reload failed, so the old Envoy configuration stays: ") + cause_of(error));
    ++failed_reloads_;
    return false;
  }
  log::write({"reloaded"}, "reloaded the Envoy configuration from " + path_.string());
  ++reloads_;
  return true;
}

void EnvoyWatcher::set_policies(const std::vector<Policy>& policies) {
  domains_.set_policies(policies);
  std::ranges::for_each(domains_.clashes(), log::warn);
}

void EnvoyWatcher::load() {
  const MemoryReserve::Withheld from_large_files;
  domains_.imported = std::make_shared<envoy::Config>(changes_.taken().parse());
  std::ranges::for_each(domains_.imported->warnings, log::warn);
  std::ranges::for_each(domains_.clashes(), log::warn);
}

}  // namespace weir::server
