#pragma once

#include <filesystem>
#include <string_view>

#include "system/descriptor.hpp"
#include "weir/store.hpp"

namespace weir::server {

using detail::Descriptor;

/// The snapshot on disk, which one server holds at a time. Everything here throws Failure.
class StateFile {
 public:
  explicit StateFile(const std::filesystem::path& path);
  /// The file for these rules at this address. A new one starts as a copy of what a stopped server with the same
  /// rules saved, so that moving to another address forgives nobody.
  static StateFile by_default(const std::filesystem::path& rules, std::string_view address);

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
