#pragma once

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace weir::server {

// glibc's recv() and send() let the thread be cancelled, which costs two atomic operations a call. These never
// block.
inline ssize_t receive_now(int socket, std::span<char> buffer) {
  return syscall(SYS_recvfrom, socket, buffer.data(), buffer.size(), MSG_DONTWAIT, nullptr, nullptr);
}

inline ssize_t send_now(int socket, std::string_view bytes) {
  return syscall(SYS_sendto, socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL, nullptr, 0);
}

inline ssize_t send_now(int socket, std::string_view first, std::string_view second) {
  std::array<iovec, 2> parts{
      {{const_cast<char*>(first.data()), first.size()}, {const_cast<char*>(second.data()), second.size()}}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return syscall(SYS_sendmsg, socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/// How much of what was sent the peer's machine has yet to acknowledge.
inline std::size_t unacknowledged(int socket) {
  int size = 0;
  ioctl(socket, SIOCOUTQ, &size);
  return size;
}

}  // namespace weir::server
