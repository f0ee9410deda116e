#include "server/state_file.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sysexits.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "server/digest.hpp"
#include "server/failure.hpp"
#include "server/log.hpp"

namespace weir::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view advice = "; choose another file with --state FILE, or none with --state none";

[[noreturn]] void fail(std::string_view action, const fs::path& path,
                       const std::string& cause = last_system_error()) {
  throw Failure(EX_IOERR, "cannot " + std::string(action) + " " + path.string() + ": " + cause);
}

/// A file that it creates is private to the user.
Descriptor open_file(const fs::path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.get() < 0) fail("open", path);
  return file;
}

fs::path with_suffix(fs::path path, const std::string& suffix) { return path += suffix; }

fs::path state_folder() {
  if (const char* home = std::getenv("XDG_STATE_HOME"); home != nullptr && *home == '/')
    return fs::path(home) / "weir";
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/') {
    return fs::path(home) / ".local/state/weir";
  }
  if (const passwd* user = getpwuid(geteuid()); user != nullptr && *user->pw_dir == '/') {
    return fs::path(user->pw_dir) / ".local/state/weir";
  }
  throw Failure(EX_CONFIG, "neither XDG_STATE_HOME nor HOME says where to keep usage" + std::string(advice));
}

/// Follows links, so that every name for the file has the same lock and a save replaces the file, not the link.
fs::path prepare(const fs::path& given) {
  try {
    fs::path path = fs::weakly_canonical(fs::absolute(given));
    // weakly_canonical stops at a link whose target does not exist yet.
    while (fs::is_symlink(path)) path = fs::weakly_canonical(path.parent_path() / fs::read_symlink(path));
    if (!path.has_filename() || (fs::exists(path) && !fs::is_regular_file(path))) {
      fail("keep usage in", given, "it is not a regular file" + std::string(advice));
    }
    fs::create_directories(path.parent_path());
    return path;
  } catch (const fs::filesystem_error& error) {
    fail("keep usage in", given, error.code().message() + std::string(advice));
  }
}

/// Gives up the core after each of a snapshot's blocks, which take a fraction of a millisecond to make. A thread
/// that answers clients on the same core would otherwise wait for whole time slices.
class PacedFile final : public std::filebuf {
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    constexpr std::streamsize large = 64 * 1024;
    if (count >= large) std::this_thread::sleep_for(std::chrono::microseconds{300});
    return std::filebuf::xsputn(bytes, count);
  }
};

void write_snapshot(const MemoryStore& store, const fs::path& path) {
  PacedFile file;
  if (file.open(path, std::ios::out | std::ios::binary) == nullptr) fail("write", path);
  std::ostream out(&file);
  try {
    out.exceptions(std::ios::badbit | std::ios::failbit);
    store.save(out);
  } catch (const std::ios::failure&) {
    fail("write", path);
  }
  if (file.close() == nullptr) fail("write", path);
}

bool in_use(const fs::path& state) {
  const Descriptor lock(open(with_suffix(state, ".lock").c_str(), O_RDONLY | O_CLOEXEC));
  return lock.get() >= 0 && flock(lock.get(), LOCK_SH | LOCK_NB) != 0;
}

/// The last saved of those whose names start with `family` and that no running server has. Empty if none.
fs::path latest_unused(const fs::path& folder, const std::string& family) {
  fs::path latest;
  for (const fs::path& other : fs::directory_iterator(folder)) {
    if (!other.filename().string().starts_with(family) || other.extension() != ".state" || in_use(other)) continue;
    if (latest.empty() || fs::last_write_time(other) > fs::last_write_time(latest)) latest = other;
  }
  return latest;
}

}  // namespace

StateFile StateFile::by_default(const fs::path& rules, std::string_view address) {
  // Links stay unresolved: a deployment that swaps one to change the rules is still the same server.
  const std::string family = rules.stem().string().substr(0, 64) + '-' +
                             short_digest(fs::absolute(rules).lexically_normal().string()) + '-';
  const fs::path path = prepare(state_folder() / (family + short_digest(address) + ".state"));
  try {
    const bool first_time = !fs::exists(path) && !fs::exists(with_suffix(path, ".lock"));
    StateFile file(path);
    if (const fs::path before = first_time ? latest_unused(path.parent_path(), family) : ""; !before.empty()) {
      log::info("these rules were last served at another address; usage is copied from " + before.string());
      fs::copy_file(before, path);
    }
    return file;
  } catch (const fs::filesystem_error& error) {
    fail("keep usage in", path, error.code().message() + std::string(advice));
  }
}

StateFile::StateFile(const fs::path& path)
    : path_(prepare(path)), lock_(open_file(with_suffix(path_, ".lock"), O_RDWR | O_CREAT)) {
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) fail("lock", path_);
  throw Failure(EX_UNAVAILABLE,
                "the state file " + path_.string() + " is in use by another weir server" + std::string(advice));
}

MemoryStore StateFile::load(const MemoryOptions& options) const {
  log::info("usage is kept in " + path_.string());
  std::ifstream in(path_, std::ios::binary);
  if (!in && errno == ENOENT) return MemoryStore(options);
  if (!in) fail("read", path_);
  try {
    return MemoryStore::load(in, options);
  } catch (const DamagedSnapshot& error) {
    log::error("the state file " + path_.string() + " cannot be used (" + error.what() + "); it is set aside as " +
               set_aside().string() + " and all usage starts from nothing");
    return MemoryStore(options);
  } catch (const Error& error) {
    fail("read", path_, error.what() + std::string(advice));
  }
}

fs::path StateFile::set_aside() const {
  // The lock keeps other servers from taking the name between the look and the rename.
  fs::path aside = with_suffix(path_, ".damaged");
  for (int number = 2; fs::exists(fs::symlink_status(aside)); ++number) {
    aside = with_suffix(path_, ".damaged-" + std::to_string(number));
  }
  if (std::rename(path_.c_str(), aside.c_str()) != 0) fail("set aside", path_);
  return aside;
}

void StateFile::save(const MemoryStore& store) const {
  const fs::path draft = with_suffix(path_, ".saving");
  unlink(draft.c_str());  // a crash may have left one
  try {
    const Descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
    write_snapshot(store, draft);
    if (fsync(file.get()) != 0) fail("write", draft);
    if (std::rename(draft.c_str(), path_.c_str()) != 0) fail("replace", path_);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  const Descriptor folder = open_file(path_.parent_path(), O_RDONLY | O_DIRECTORY);
  if (fsync(folder.get()) != 0) fail("sync", path_.parent_path());
}

}  // namespace weir::server
