#include "memory/snapshot_blocks.hpp"

#include <algorithm>
#include <istream>
#include <ostream>

#include "engine/hasher.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view magic = "weirsnap";
constexpr std::size_t largest_block = std::size_t{1} << 20U;
constexpr std::size_t longest_text = 4096;

template <class Number>
void write_number(std::ostream& out, Number number) {
  out.write(reinterpret_cast<const char*>(&number), sizeof number);
}

void read_bytes(std::istream& in, void* bytes, std::size_t count) {
  in.read(static_cast<char*>(bytes), static_cast<std::streamsize>(count));
  if (in.bad()) throw Error("the snapshot could not be read");
  require_intact(!in.fail(), "it is cut short");
}

}  // namespace

void require_intact(bool holds, const char* otherwise) {
  if (!holds) throw DamagedSnapshot(std::string("damaged snapshot: ") + otherwise);
}

BlockWriter::BlockWriter(std::ostream& out, std::uint32_t version) : out_(out) {
  out_ << magic;
  put(version);
  flush();
}

void BlockWriter::flush_if_large() {
  if (block_.size() >= largest_block / 4) flush();
}

void BlockWriter::flush() {
  for (std::size_t from = 0; from < block_.size(); from += largest_block) {
    const std::string_view part = std::string_view(block_).substr(from, largest_block);
    checksum_ = XXH3_64bits_withSeed(part.data(), part.size(), checksum_);
    write_number(out_, static_cast<std::uint32_t>(part.size()));
    out_.write(part.data(), static_cast<std::streamsize>(part.size()));
    write_number(out_, checksum_);
  }
  block_.clear();
  if (!out_) throw Error("the snapshot could not be written");
}

BlockReader::BlockReader(std::istream& in) : in_(in) {
  std::string start(magic.size(), '\0');
  read_bytes(in_, start.data(), start.size());
  require_intact(start == magic, "it does not begin as one");
  version_ = get<std::uint32_t>();
}

void BlockReader::read_block() {
  std::uint32_t length = 0;
  read_bytes(in_, &length, sizeof length);
  require_intact(length > 0 && length <= largest_block, "a block has an impossible length");
  block_.resize(length);
  used_ = 0;
  read_bytes(in_, block_.data(), length);
  std::uint64_t written = 0;
  read_bytes(in_, &written, sizeof written);
  checksum_ = XXH3_64bits_withSeed(block_.data(), block_.size(), checksum_);
  require_intact(written == checksum_, "a checksum does not match");
}

void BlockReader::take(char* bytes, std::size_t count) {
  while (count > 0) {
    if (used_ == block_.size()) read_block();
    const std::size_t part = std::min(count, block_.size() - used_);
    bytes = std::copy_n(block_.data() + used_, part, bytes);
    used_ += part;
    count -= part;
  }
}

std::string BlockReader::get_text() {
  const auto length = get<std::uint32_t>();
  require_intact(length <= longest_text, "a name has an impossible length");
  std::string text(length, '\0');
  take(text.data(), length);
  return text;
}

void BlockReader::expect_end() {
  require_intact(used_ == block_.size() && in_.peek() == std::istream::traits_type::eof(), "bytes follow its end");
}

}  // namespace weir::detail
