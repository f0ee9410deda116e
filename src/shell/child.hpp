#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

namespace weir::shell {

/// A command with this process's streams, environment and process group. The kernel kills it if this process dies.
/// From its start on, this process ends by no signal that can be passed on.
class Child {
 public:
  /// Call it on the main thread. Throws server::Failure, with 126 or 127 as a shell has them.
  explicit Child(std::vector<std::string> command);

  /// Passes on signals until the command ends, and returns waitpid()'s status.
  [[nodiscard]] int wait() const;

 private:
  [[nodiscard]] bool has_had(const siginfo_t& signal) const;

  sigset_t awaited_{};
  pid_t id_ = -1;
};

/// The command's exit code, or 128 and the signal that ended it. For SIGINT it does not return: a shell's loop
/// stops at Ctrl-C only if what it ran died of that.
int end_likewise(int status);

}  // namespace weir::shell
