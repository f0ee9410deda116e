#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

#include "replay/input/recording.hpp"
#include "system/descriptor.hpp"

namespace weir::cli {

/// What `weir replay` and `weir suggest` are told of their input.
struct RecordingArguments {
  std::string file;  ///< "-" is standard input
  std::string host;
  std::string date_order;
  std::string timezone;
};

/// A recording's file, with a progress bar while standard error is a terminal. Throws server::Failure.
class RecordingFile {
 public:
  RecordingFile(RecordingArguments arguments, bool with_progress);
  RecordingFile(const RecordingFile&) = delete;
  RecordingFile& operator=(const RecordingFile&) = delete;
  ~RecordingFile() { erase_progress(); }

  /// It must not outlive this. `attributes` are those that matter. Throws replay::Unusable too.
  replay::Recording open(std::vector<std::string> attributes);
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Writes a line to standard error, clear of the bar.
  void complain(const std::string& problem);

 private:
  std::size_t read(std::span<char> room);
  void draw_progress();
  void erase_progress();

  RecordingArguments arguments_;
  std::string name_;
  detail::Descriptor descriptor_;
  std::int64_t size_ = 0;  ///< 0 for a pipe
  std::int64_t done_ = 0;
  bool with_progress_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_drawing_{};
};

}  // namespace weir::cli
