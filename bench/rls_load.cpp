// rls_load PORT DOMAIN SECONDS RATE: calls ShouldRateLimit on loopback, over 4 connections with up to 32 streams
// each and 100,000 keys. With a RATE of 0 it keeps every stream busy. Otherwise calls are due at even intervals,
// and each is timed from when it was due. It prints: calls, those over their limit, and the median and p99 in µs.
//
// It writes its frames by hand, since a client library would be slower than the server.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "system/descriptor.hpp"

namespace {

using namespace std::literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t connections = 4;
constexpr int streams_each = 32;
constexpr std::size_t keys = 100'000;
constexpr std::size_t huge_window = 1U << 30U;

enum Type : char { data = 0, headers = 1, reset = 3, settings = 4, ping = 6, goaway = 7, window_update = 8 };
constexpr char end_stream = 1;
constexpr char ack = 1;
constexpr char end_headers = 4;

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

std::string big_endian(std::size_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

std::size_t number_in(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

/// Short text with its length, as both HPACK and protobuf write it.
std::string sized(std::string_view text) { return static_cast<char>(text.size()) + std::string(text); }

/// The first call puts its headers in the connection's table, and later ones refer to them, as Envoy's do.
std::string header_block(bool first) {
  if (!first) return "\x83\x86\xC2\xC1\xC0\xBF\xBE";
  const auto field = [](std::string_view name, std::string_view value) {
    return '\x40' + sized(name) + sized(value);
  };
  return "\x83\x86" + field(":path", "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit") +
         field(":authority", "ratelimit") + field("te", "trailers") + field("grpc-timeout", "10S") +
         field("content-type", "application/grpc");
}

std::vector<std::string> bodies(std::string_view domain) {
  std::vector<std::string> all;
  for (std::size_t i = 0; i < keys; ++i) {
    const std::string entry =
        '\x0A' + sized("k") + '\x12' + sized("user:" + std::to_string(1'000'000 + i * 61803 % keys));
    const std::string message = '\x0A' + sized(domain) + '\x12' + sized('\x0A' + sized(entry));
    all.push_back('\0' + big_endian(message.size(), 4) + message);
  }
  return all;
}

struct Results {
  std::vector<Clock::duration> times;
  std::size_t over = 0;
};

class Connection {
 public:
  explicit Connection(int port) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    require(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "cannot connect");
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    add_frame(settings, 0, 0, {});
    add_frame(window_update, 0, 0, big_endian(huge_window, 4));
  }

  [[nodiscard]] int open_calls() const { return open_calls_; }
  [[nodiscard]] bool has_room(std::string_view body) const {
    return open_calls_ < streams_each && body.size() <= window_;
  }

  void call(std::string_view body, Clock::time_point due) {
    const std::size_t stream = 2 * due_.size() + 1;
    add_frame(headers, end_headers, stream, header_block(due_.empty()));
    add_frame(data, end_stream, stream, body);
    due_.push_back(due);
    window_ -= body.size();
    ++open_calls_;
  }

  void write() {
    if (output_.empty()) return;
    require(std::cmp_equal(send(socket_.get(), output_.data(), output_.size(), MSG_NOSIGNAL), output_.size()),
            "cannot send");
    output_.clear();
  }

  void read(Results& results) {
    std::array<char, 16384> buffer;
    const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return;
    require(size > 0, "the server closed the connection");
    const Clock::time_point now = Clock::now();
    std::string_view rest = input_.append(buffer.data(), size);
    while (rest.size() >= 9 && rest.size() >= 9 + number_in(rest.substr(0, 3))) {
      const std::string_view payload = rest.substr(9, number_in(rest.substr(0, 3)));
      take_frame(rest[3], rest[4], number_in(rest.substr(5, 4)), payload, now, results);
      rest.remove_prefix(9 + payload.size());
    }
    input_.erase(0, input_.size() - rest.size());
  }

 private:
  void add_frame(char type, char flags, std::size_t stream, std::string_view payload) {
    output_.append(big_endian(payload.size(), 3))
        .append({type, flags})
        .append(big_endian(stream, 4))
        .append(payload);
  }

  void take_frame(char type, char flags, std::size_t stream, std::string_view payload, Clock::time_point now,
                  Results& results) {
    require(type != goaway && type != reset, "the server gave up a stream");
    if (type == settings && flags != ack) add_frame(settings, ack, 0, {});
    if (type == ping && flags != ack) add_frame(ping, ack, 0, payload);
    if (type == window_update && stream == 0) window_ += number_in(payload);
    if (type == data) {
      const std::string_view code = payload.substr(5, 2);
      require(code == "\x08\x01"sv || code == "\x08\x02"sv, "an answer has no code");
      results.over += code.back() == 2 ? 1 : 0;
      ++unended_answers_;
    }
    if (type == headers && (flags & end_stream) != 0) {
      require(unended_answers_-- > 0, "a call failed");
      results.times.push_back(now - due_.at(stream / 2));
      --open_calls_;
    }
  }

  weir::detail::Descriptor socket_;
  std::string output_ = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
  std::string input_;
  std::vector<Clock::time_point> due_;
  std::size_t window_ = 65'535;
  int open_calls_ = 0;
  int unended_answers_ = 0;
};

Results run(int port, const std::vector<std::string>& requests, std::chrono::seconds length, long rate) {
  std::vector<Connection> links;
  links.reserve(connections);
  while (links.size() < connections) links.emplace_back(port);
  Results results;
  results.times.reserve(length.count() * 2'000'000);  // so that growing it adds to no call's time
  const Clock::time_point start = Clock::now();
  long sent = 0;
  for (Clock::time_point now = start;
       now < start + length || std::ranges::any_of(links, &Connection::open_calls);) {
    require(now < start + length + 10s, "the server stopped answering");
    for (Connection& link : links) {
      link.read(results);
      now = Clock::now();
      for (; now < start + length && link.has_room(requests[sent % keys]); ++sent) {
        const Clock::time_point due = rate > 0 ? start + sent * 1'000'000'000ns / rate : now;
        if (due > now) break;
        link.call(requests[sent % keys], due);
      }
      link.write();
    }
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 5, "usage: rls_load PORT DOMAIN SECONDS RATE");
  Results results =
      run(std::stoi(argv[1]), bodies(argv[2]), std::chrono::seconds{std::stoi(argv[3])}, std::stol(argv[4]));
  std::ranges::sort(results.times);
  const auto percentile = [&](std::size_t percent) {
    return results.times.at(results.times.size() * percent / 100) / 1us;
  };
  std::cout << results.times.size() << ' ' << results.over << ' ' << percentile(50) << ' ' << percentile(99)
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
