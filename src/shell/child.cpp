#include "shell/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "server/failure.hpp"
#include "system/descriptor.hpp"
#include "text/words.hpp"

namespace weir::shell {
namespace {

constexpr int cannot_execute = 126;
constexpr int not_found = 127;

[[noreturn]] void throw_cannot_run(const std::string& program, int error) {
  throw server::Failure(error == ENOENT ? not_found : cannot_execute,
                        "cannot run " + detail::quote(program) + ": " + std::generic_category().message(error));
}

}  // namespace

Child::Child(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  sigemptyset(&awaited_);
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPIPE, SIGCHLD}) {
    sigaddset(&awaited_, number);
  }
  sigset_t inherited;
  pthread_sigmask(SIG_BLOCK, &awaited_, &inherited);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, there is no status to wait for

  // A successful exec closes the pipe, and a failed one sends its errno.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_cannot_run(command.front(), errno);
  const detail::Descriptor reading(ends[0]);
  detail::Descriptor writing(ends[1]);
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw_cannot_run(command.front(), errno);
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(cannot_execute);
    std::signal(SIGCHLD, on_child);
    pthread_sigmask(SIG_SETMASK, &inherited, nullptr);
    execvp(words.front(), words.data());
    const int error = errno;
    std::ignore = write(writing.get(), &error, sizeof error);
    _exit(cannot_execute);
  }
  writing.close();
  if (int error = 0; read(reading.get(), &error, sizeof error) == sizeof error) {
    waitpid(id_, nullptr, 0);
    throw_cannot_run(command.front(), error);
  }
}

bool Child::has_had(const siginfo_t& signal) const {
  if (signal.si_code != SI_KERNEL) return signal.si_pid == id_;
  // A terminal signals its whole foreground group, but tells only the session's leader that it has hung up.
  const bool for_us_alone = signal.si_signo == SIGALRM || (signal.si_signo == SIGHUP && getsid(0) == getpid());
  return !for_us_alone && getpgid(id_) == getpgrp();
}

int Child::wait() const {
  for (;;) {
    siginfo_t signal{};
    const int number = sigwaitinfo(&awaited_, &signal);
    if (number == SIGCHLD) {
      if (int status = 0; waitpid(id_, &status, WNOHANG) == id_) return status;
    } else if (number > 0 && number != SIGPIPE && !has_had(signal)) {
      kill(id_, number);
    }
  }
}

int end_likewise(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  if (WTERMSIG(status) == SIGINT) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    std::signal(SIGINT, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
    std::raise(SIGINT);
  }
  return 128 + WTERMSIG(status);
}

}  // namespace weir::shell
