#include "replay/spool.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace weir::replay {
namespace {

constexpr std::size_t spool_block_bytes = std::size_t{1} << 17U;

void check_spool(bool ok) {
  if (!ok)
    throw std::system_error(errno, std::generic_category(), "cannot use a temporary file in $TMPDIR or /tmp");
}

std::FILE* open_nameless() {
  std::string name = std::filesystem::temp_directory_path() / "weir-XXXXXX";
  const int descriptor = mkstemp(name.data());
  check_spool(descriptor >= 0);
  unlink(name.c_str());
  return fdopen(descriptor, "w+");
}

}  // namespace

Spool::Spool() : file_(open_nameless(), std::fclose) { check_spool(file_ != nullptr); }

void Spool::add(const Event& event) {
  block_.add(event);
  if (block_.size() >= spool_block_bytes) write_block();
}

void Spool::write_block() {
  const std::size_t size = block_.size();
  if (size == 0) return;
  check_spool(std::fwrite(&size, sizeof size, 1, file_.get()) == 1 &&
              std::fwrite(block_.bytes().data(), size, 1, file_.get()) == 1);
  block_.clear();
}

void Spool::play(const TimeOrder::Sink& sink) {
  write_block();
  check_spool(std::fseek(file_.get(), 0, SEEK_SET) == 0);
  std::vector<std::string_view> parts;
  for (std::size_t size = 0; std::fread(&size, sizeof size, 1, file_.get()) == 1; block_.clear()) {
    check_spool(std::fread(block_.extend(size), size, 1, file_.get()) == 1);
    for (std::size_t offset = 0; offset < size;) sink(block_.read(offset, parts));
  }
  check_spool(std::ferror(file_.get()) == 0);
}

}  // namespace weir::replay
