#include "redis/support/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <future>
#include <sstream>
#include <system_error>
#include <thread>

namespace weir::testing {
namespace {

[[noreturn]] void fail(const char* what) { throw std::system_error(errno, std::generic_category(), what); }

/// Leaves the child to be reaped, so that its id stays its own.
siginfo_t wait_for(int pid, int events) {
  siginfo_t info{};
  while (::waitid(P_PID, pid, &info, events | WNOWAIT) != 0 && errno == EINTR) {
  }
  return info;
}

/// The child is killed when the calling thread ends.
int spawn(const std::vector<std::string>& words, const std::filesystem::path& output) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::filesystem::path directory = output.parent_path();
  const int parent = ::getpid();

  const int child = ::fork();
  if (child != 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int file = ::open(output.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  ::dup2(file, STDOUT_FILENO);
  ::dup2(file, STDERR_FILENO);
  ::close_range(STDERR_FILENO + 1, ~0U, 0);
  if (::getppid() == parent && ::chdir(directory.c_str()) == 0) ::execvp(arguments[0], arguments.data());
  ::_exit(127);
}

int spawn_from_lasting_thread(const std::vector<std::string>& words, const std::filesystem::path& output) {
  if (::gettid() == ::getpid()) return spawn(words, output);
  std::packaged_task<int()> start([&] { return spawn(words, output); });
  std::future<int> started = start.get_future();
  const std::shared_future<int> pid = started.share();
  std::thread([start = std::move(start), pid]() mutable {
    start();
    if (pid.get() > 0) wait_for(pid.get(), WEXITED);
  }).detach();
  return pid.get();
}

}  // namespace

bool eventually(const std::function<bool()>& holds, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (int pause = 1; !holds(); pause = std::min(pause + 1, 20)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{pause});
  }
  return true;
}

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

ReservedPort::ReservedPort(bool with_cluster_bus) {
  constexpr int bus_offset = 10'000;
  for (int tries = 0; tries < 100; ++tries) {
    number_ = hold(0);
    if (number_ == 0) break;
    const int bus = number_ + bus_offset;
    if (!with_cluster_bus || (bus <= UINT16_MAX && hold(static_cast<std::uint16_t>(bus)) != 0)) return;
  }
  fail("no free port");
}

ReservedPort::~ReservedPort() {
  for (const int socket : sockets_) ::close(socket);
}

/// Binds without SO_REUSEADDR, which fails if anybody has the port, and only then lets a server share it.
std::uint16_t ReservedPort::hold(std::uint16_t wanted) {
  const int socket = sockets_.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(wanted);
  socklen_t size = sizeof address;
  if (::bind(socket, reinterpret_cast<sockaddr*>(&address), size) != 0) return 0;
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

TemporaryDirectory::TemporaryDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "weir-redis-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) fail("mkdtemp");
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Process::Process(const std::vector<std::string>& words, const std::filesystem::path& directory)
    : output_(directory / "output"), pid_(spawn_from_lasting_thread(words, output_)) {
  if (pid_ < 0) fail("fork");
}

Process::~Process() {
  // A fork of the test has a copy of this object, but not the child.
  if (siginfo_t info{}; ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return;
  ::kill(pid_, SIGKILL);
  wait_for(pid_, WEXITED);
  ::waitpid(pid_, nullptr, 0);
}

bool Process::ended() const { return wait_for(pid_, WEXITED | WNOHANG).si_pid != 0; }

bool Process::succeeded() const {
  const siginfo_t info = wait_for(pid_, WEXITED);
  return info.si_code == CLD_EXITED && info.si_status == 0;
}

void Process::freeze() const {
  ::kill(pid_, SIGSTOP);
  wait_for(pid_, WSTOPPED | WEXITED);
}

void Process::thaw() const { ::kill(pid_, SIGCONT); }

std::string Process::output() const {
  std::ostringstream text;
  text << std::ifstream(output_).rdbuf();
  return text.str();
}

}  // namespace weir::testing
