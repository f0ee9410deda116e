#pragma once

// What a test needs to run other programs beside other tests.

#include <netinet/in.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace weir::testing {

/// Asks every few milliseconds. False if the answer is still no after `patience`.
[[nodiscard]] bool eventually(const std::function<bool()>& holds,
                              std::chrono::milliseconds patience = std::chrono::seconds{60});

sockaddr_in loopback(std::uint16_t port);

/// A loopback port that no other test will be given while this lasts. It refuses connections until somebody who
/// sets SO_REUSEADDR listens on it.
class ReservedPort {
 public:
  /// A Cluster node also takes the port 10,000 above its own.
  explicit ReservedPort(bool with_cluster_bus = false);
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort();

  [[nodiscard]] std::uint16_t number() const { return number_; }

 private:
  std::uint16_t hold(std::uint16_t wanted);

  std::vector<int> sockets_;
  std::uint16_t number_ = 0;
};

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Ends with its object, or with the test process.
class Process {
 public:
  /// Runs in `directory`, and writes to the file "output" there.
  Process(const std::vector<std::string>& words, const std::filesystem::path& directory);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] bool ended() const;
  /// Waits for its end.
  [[nodiscard]] bool succeeded() const;
  /// Returns once it has stopped.
  void freeze() const;
  void thaw() const;
  [[nodiscard]] std::string output() const;

 private:
  std::filesystem::path output_;
  int pid_ = -1;
};

}  // namespace weir::testing
