#pragma once

#include <filesystem>
#include <string_view>

#include "server/descriptor.hpp"
#include "weir/store.hpp"

namespace weir::server {

/// Where a server with these rules and this address keeps its usage. Throws Failure.
std::filesystem::path default_state_path(const std::filesystem::path& rules, std::string_view address);

/// The snapshot on disk, which one server holds at a time. Everything here throws Failure.
class StateFile {
 public:
  explicit StateFile(const std::filesystem::path& path);

  /// An empty store if there is no file, or if it is damaged, in which case it is set aside.
  [[nodiscard]] MemoryStore load(const MemoryOptions& options) const;
  /// If it throws, the file is as it was.
  void save(const MemoryStore& store) const;

 private:
  [[nodiscard]] std::filesystem::path set_aside() const;

  std::filesystem::path path_;
  Descriptor lock_;  ///< a file of its own, since each save replaces the snapshot
};

}  // namespace weir::server
