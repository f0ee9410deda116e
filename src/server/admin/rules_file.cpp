#include "server/admin/rules_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "rules/document.hpp"
#include "server/admin/refusal.hpp"
#include "server/failure.hpp"
#include "system/descriptor.hpp"
#include "text/words.hpp"

namespace weir::server::admin {
namespace {

using detail::byte_order_mark;

void need(bool done, const std::string& action, http::Status status = http::Status::internal_error) {
  if (!done) throw Refusal(status, "the rules are not saved: cannot " + action + ": " + last_system_error());
}

void copy_access(const std::filesystem::path& from, int to) {
  struct stat old{};
  need(stat(from.c_str(), &old) == 0, "examine the file");
  need(fchown(to, old.st_uid, old.st_gid) == 0, "keep the file's owner", http::Status::forbidden);
  need(fchmod(to, old.st_mode & ALLPERMS) == 0, "keep the file's mode");
  constexpr const char* acl_name = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), acl_name, acl.data(), acl.size());
  if (size > 0) {
    need(fsetxattr(to, acl_name, acl.data(), size, 0) == 0, "keep the file's ACL");
  } else {
    fremovexattr(to, acl_name);  // the folder may have given it one
  }
}

}  // namespace

std::string plain_lines(std::string_view bytes) {
  if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (!bytes.substr(i).starts_with("\r\n")) text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
}

std::string lines_like(std::string_view model, std::string_view text) {
  std::string_view ending = "\n";
  if (const std::size_t first = model.find_first_of("\r\n"); first != std::string_view::npos) {
    ending = model.substr(first, model.substr(first).starts_with("\r\n") ? 2 : 1);
  }
  std::string bytes(model.starts_with(byte_order_mark) ? byte_order_mark : "");
  for (const char& letter : text) bytes += letter == '\n' ? ending : std::string_view(&letter, 1);
  return bytes;
}

std::string why_read_only(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(file, error);
  if (error) return error.message();
  struct statx about{};
  if (access(real.c_str(), W_OK) != 0 || statx(AT_FDCWD, real.c_str(), 0, STATX_MODE, &about) != 0) {
    return "the server may not write to it (" + last_system_error() + ")";
  }
  // Root could write to it all the same.
  if ((about.stx_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) return "its mode lets nobody write to it";
  if (access(real.parent_path().c_str(), W_OK) != 0) {
    return "the server may not write to its folder, so it cannot be replaced in one step";
  }
  if ((about.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    return "it is mounted by itself, so it cannot be replaced in one step; mount its folder instead";
  }
  return {};
}

void replace_file(const std::filesystem::path& file, std::string_view expected, std::string_view bytes) {
  if (const std::string cause = why_read_only(file); !cause.empty()) {
    throw Refusal(http::Status::forbidden, "the rules file is read-only: " + cause);
  }
  const std::filesystem::path real = std::filesystem::canonical(file);
  std::string draft = real.parent_path() / ".weir-saving-XXXXXX";
  const detail::Descriptor written(mkostemp(draft.data(), O_CLOEXEC));
  need(written.get() >= 0, "make a file beside them");
  try {
    for (std::string_view left = bytes; !left.empty();) {
      const ssize_t size = write(written.get(), left.data(), left.size());
      need(size > 0, "write");
      left.remove_prefix(size);
    }
    copy_access(real, written.get());
    need(fsync(written.get()) == 0, "write");
    // Last of all, since no lock holds other writers back.
    if (rules::read_text(file) != expected) throw_conflict();
    need(std::rename(draft.c_str(), real.c_str()) == 0, "replace the file");
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  fsync(detail::Descriptor(open(real.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

void throw_conflict() {
  throw Refusal(http::Status::conflict, "the rules file has changed since this edit began, so it is left as it is");
}

}  // namespace weir::server::admin
