#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <system_error>

#include "text/words.hpp"
#include "weir/rules.hpp"

namespace weir {
namespace {

class IanaZone final : public TimeZone {
 public:
  explicit IanaZone(cctz::time_zone zone) : zone_(zone) {}

  [[nodiscard]] std::chrono::seconds offset_at(std::chrono::sys_seconds time) const override {
    return std::chrono::seconds{zone_.lookup(time).offset};
  }

  /// Where clocks skip midnight, convert() gives the moment of the skip; where they repeat it, the first.
  [[nodiscard]] std::chrono::sys_seconds start_of(std::chrono::local_days date) const override {
    return cctz::convert(cctz::civil_day(1970, 1, 1) + date.time_since_epoch().count(), zone_);
  }

 private:
  cctz::time_zone zone_;
};

/// cctz would also open any path that it is given.
bool is_zone_name(std::string_view name) {
  const auto fits = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '/' || letter == '_' ||
           letter == '-' || letter == '+';
  };
  return !name.empty() && name.front() != '/' && std::ranges::all_of(name, fits);
}

std::string suggest_zone(std::string_view name) {
  const std::filesystem::path database = "/usr/share/zoneinfo";
  std::vector<std::string> zones;
  std::error_code missing;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(database, missing)) {
    std::string zone = entry.path().lexically_relative(database).string();
    const bool capitalised = std::isupper(static_cast<unsigned char>(zone.front())) != 0;
    if (capitalised && entry.is_regular_file(missing)) zones.push_back(std::move(zone));
  }
  if (zones.empty()) return "; is the tzdata package installed?";
  std::ranges::sort(zones);
  return detail::did_you_mean(name, std::vector<std::string_view>(zones.begin(), zones.end()));
}

}  // namespace

std::shared_ptr<const TimeZone> time_zone(std::string_view name) {
  cctz::time_zone zone;
  if (!is_zone_name(name) || !cctz::load_time_zone(std::string(name), &zone)) {
    throw InvalidRule("unknown time zone " + detail::quote(name) + suggest_zone(name));
  }
  // One object for each name, by which a reload sees that nothing has changed.
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const TimeZone>> zones;
  const std::lock_guard lock(mutex);
  return zones.try_emplace(std::string(name), std::make_shared<IanaZone>(zone)).first->second;
}

}  // namespace weir
