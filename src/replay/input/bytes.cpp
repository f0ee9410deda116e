#include "replay/input/bytes.hpp"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace weir::replay {
namespace {

/// Bytes that have been read and not yet used.
class Intake {
 public:
  explicit Intake(Bytes source) : source_(std::move(source)) {}

  /// False at the end.
  bool read_more() {
    std::ranges::copy(unused, buffer_.begin());
    const std::size_t added = source_(std::span(buffer_).subspan(unused.size()));
    unused = std::span(buffer_).first(unused.size() + added);
    return added > 0;
  }

  bool starts_with(std::string_view mark) {
    while (unused.size() < mark.size() && read_more()) {
    }
    return std::string_view(unused.data(), unused.size()).starts_with(mark);
  }

  std::size_t read(std::span<char> room) {
    if (unused.empty()) return source_(room);
    const std::size_t size = std::min(room.size(), unused.size());
    std::ranges::copy(unused.first(size), room.begin());
    unused = unused.subspan(size);
    return size;
  }

  std::span<char> unused;

 private:
  Bytes source_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 16U);
};

class Gunzip {
 public:
  explicit Gunzip(std::shared_ptr<Intake> intake) : intake_(std::move(intake)) {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  std::size_t read(std::span<char> room) {
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = static_cast<uInt>(room.size());
    while (stream_.avail_out == room.size()) {
      if (status_ == Z_STREAM_END && !begin_next_member()) return 0;
      if (status_ == Z_BUF_ERROR) {
        if (!intake_->read_more()) throw Damaged("the gzip file is truncated");
      } else if (status_ != Z_OK) {
        throw Damaged(std::string("the gzip file is damaged: ") +
                      (stream_.msg != nullptr ? stream_.msg : "no memory"));
      }
      stream_.next_in = reinterpret_cast<Bytef*>(intake_->unused.data());
      stream_.avail_in = static_cast<uInt>(intake_->unused.size());
      status_ = inflate(&stream_, Z_NO_FLUSH);
      intake_->unused = intake_->unused.last(stream_.avail_in);
    }
    return room.size() - stream_.avail_out;
  }

 private:
  /// Zeros may pad a file, as gzip itself allows.
  bool begin_next_member() {
    while (intake_->starts_with({"\0", 1})) intake_->unused = intake_->unused.subspan(1);
    if (intake_->unused.empty()) return false;
    status_ = inflateReset(&stream_);
    return true;
  }

  std::shared_ptr<Intake> intake_;
  z_stream stream_{};
  int status_ = Z_OK;
};

class FromUtf16 {
 public:
  explicit FromUtf16(std::shared_ptr<Intake> intake)
      : intake_(std::move(intake)), converter_(iconv_open("UTF-8", "UTF-16")) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw std::system_error(errno, std::generic_category(), "UTF-16");
    }
  }
  FromUtf16(const FromUtf16&) = delete;
  FromUtf16& operator=(const FromUtf16&) = delete;
  ~FromUtf16() { iconv_close(converter_); }

  std::size_t read(std::span<char> room) {
    while (true) {
      char* from = intake_->unused.data();
      std::size_t unused = intake_->unused.size();
      char* to = room.data();
      std::size_t free = room.size();
      const bool invalid =
          unused > 0 && iconv(converter_, &from, &unused, &to, &free) == SIZE_MAX && errno == EILSEQ;
      intake_->unused = intake_->unused.last(unused);
      if (free < room.size()) return room.size() - free;
      if (!invalid && intake_->read_more()) continue;
      if (unused > 0) throw Damaged("the UTF-16 text is damaged");
      return 0;
    }
  }

 private:
  std::shared_ptr<Intake> intake_;
  iconv_t converter_;
};

template <class Reader>
Bytes bytes_of(std::shared_ptr<Reader> reader) {
  return [reader = std::move(reader)](std::span<char> room) { return reader->read(room); };
}

Bytes recognised(Bytes raw) {
  auto intake = std::make_shared<Intake>(std::move(raw));
  if (intake->starts_with("\x1F\x8B"))
    intake = std::make_shared<Intake>(bytes_of(std::make_shared<Gunzip>(intake)));
  const bool wide = intake->starts_with("\xFF\xFE") || intake->starts_with("\xFE\xFF");
  return wide ? bytes_of(std::make_shared<FromUtf16>(intake)) : bytes_of(intake);
}

}  // namespace

Bytes decoded(Bytes raw) {
  return [raw = std::move(raw), text = Bytes()](std::span<char> room) mutable {
    if (!text) text = recognised(raw);
    return text(room);
  };
}

}  // namespace weir::replay
