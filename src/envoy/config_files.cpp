#include "envoy/config_files.hpp"

#include <algorithm>

#include "rules/document.hpp"
#include "text/units.hpp"
#include "weir/error.hpp"

namespace weir::envoy {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_folder_entries = 10'000;
constexpr std::size_t max_total_bytes = std::size_t{64} << 20U;

bool may_be_yaml(const fs::path& file) {
  const std::string extension = file.extension().string();
  return extension.empty() || detail::same_word(extension, ".yaml") || detail::same_word(extension, ".yml");
}

/// Hidden names are left out. A Kubernetes volume keeps its versions under such names, and links to the live one.
std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  std::size_t seen = 0;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::end(entry); ++entry) {
    if (++seen > max_folder_entries)
      throw InvalidRule(folder.string() + ": a folder may hold 10,000 entries at most");
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

void read_into(ConfigFiles& reading, const fs::path& path) {
  const bool folder = fs::is_directory(path);
  std::size_t bytes = 0;
  for (const fs::path& file : folder ? files_below(path) : std::vector{path}) {
    if (folder && !may_be_yaml(file)) {
      reading.skipped.push_back(file.string());
      continue;
    }
    // Opening a pipe could block.
    if (fs::exists(file) && !fs::is_regular_file(file)) throw InvalidRule(file.string() + ": not a regular file");
    reading.files.push_back({file.string(), rules::read_text(file)});
    bytes += reading.files.back().text.size();
    if (bytes > max_total_bytes) throw InvalidRule(path.string() + ": the files may hold 64 MiB at most");
  }
  if (reading.files.empty()) throw InvalidRule(path.string() + ": the folder has no .yaml file");
}

}  // namespace

ConfigFiles ConfigFiles::read(const fs::path& path) {
  ConfigFiles reading;
  try {
    read_into(reading, path);
  } catch (const InvalidRule& failure) {
    reading.error = failure.what();
  } catch (const fs::filesystem_error& failure) {
    reading.error = path.string() + ": cannot read it: " + failure.code().message();
  }
  return reading;
}

Config ConfigFiles::parse() const {
  if (!error.empty()) throw InvalidRule(error);
  Config config = parse_config(files);
  for (const std::string& file : skipped)
    config.warnings.push_back(file + ": not read, since it is not named .yaml");
  return config;
}

}  // namespace weir::envoy
