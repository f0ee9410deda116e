#include "cli/recording_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sysexits.h>

#include <algorithm>
#include <iostream>

#include "replay/printable.hpp"
#include "server/failure.hpp"
#include "text/words.hpp"
#include "weir/rules.hpp"

namespace weir::cli {
namespace {

constexpr std::int64_t bar_width = 30;
constexpr std::chrono::milliseconds between_drawings{100};

[[noreturn]] void fail_to_read(const std::string& name) {
  const std::string cause = server::last_system_error();
  throw server::Failure(EX_NOINPUT, name + ": cannot read the recording: " + cause);
}

}  // namespace

RecordingFile::RecordingFile(RecordingArguments arguments, bool with_progress)
    : arguments_(std::move(arguments)),
      name_(arguments_.file == "-" ? "stdin" : replay::printable(detail::without_secrets(arguments_.file))),
      descriptor_(arguments_.file == "-" ? dup(STDIN_FILENO)
                                         : ::open(arguments_.file.c_str(), O_RDONLY | O_CLOEXEC)),
      with_progress_(with_progress) {
  struct stat status{};
  if (descriptor_.get() < 0 || fstat(descriptor_.get(), &status) != 0) fail_to_read(name_);
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  with_progress_ = with_progress_ && isatty(STDERR_FILENO) != 0 && isatty(descriptor_.get()) == 0;
}

replay::Recording RecordingFile::open(std::vector<std::string> attributes) {
  using enum replay::TimeOptions::DateOrder;
  replay::RecordingOptions options;
  options.host = arguments_.host;
  options.attributes = std::move(attributes);
  if (!arguments_.date_order.empty())
    options.times.date_order = arguments_.date_order == "dmy" ? day_first : month_first;
  try {
    if (!arguments_.timezone.empty()) options.times.zone = time_zone(arguments_.timezone);
  } catch (const InvalidRule& error) {
    throw server::Failure(EX_USAGE, std::string("--timezone: ") + error.what());
  }
  return {[this](std::span<char> room) { return read(room); }, std::move(options)};
}

std::size_t RecordingFile::read(std::span<char> room) {
  const ssize_t size = TEMP_FAILURE_RETRY(::read(descriptor_.get(), room.data(), room.size()));
  if (size < 0) fail_to_read(name_);
  done_ += size;
  if (size == 0) {
    erase_progress();
  } else if (with_progress_) {
    draw_progress();
  }
  return size;
}

void RecordingFile::draw_progress() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + between_drawings;
  std::string line = "\r";
  if (size_ > 0) {
    const std::int64_t percent = std::min<std::int64_t>(100 * done_ / size_, 100);  // a live log grows
    const std::int64_t filled = percent * bar_width / 100;
    line.append("[").append(filled, '#').append(bar_width - filled, '.').append("] ");
    line.append(std::to_string(percent)).append("%  ");
  }
  std::cerr << line.append(std::to_string(done_ / 1'000'000)).append(" MB read\x1B[K");
  drawn_ = true;
}

void RecordingFile::erase_progress() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\x1B[K";
}

void RecordingFile::complain(const std::string& problem) {
  erase_progress();
  std::cerr << problem + '\n';
}

}  // namespace weir::cli
