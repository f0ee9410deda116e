#include "redis/client/url.hpp"

#include <arpa/inet.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::redis::transport {
namespace {

using detail::take_until;

constexpr std::size_t longest_url = 8192;
constexpr auto npos = std::string_view::npos;

struct Scheme {
  std::string_view name;
  Deployment deployment = Deployment::single;
  bool tls = false;
  bool local = false;
};

constexpr std::array<Scheme, 8> schemes{{
    {.name = "redis"},
    {.name = "rediss", .tls = true},
    {.name = "redis+sentinel", .deployment = Deployment::sentinel},
    {.name = "rediss+sentinel", .deployment = Deployment::sentinel, .tls = true},
    {.name = "redis+cluster", .deployment = Deployment::cluster},
    {.name = "rediss+cluster", .deployment = Deployment::cluster, .tls = true},
    {.name = "redis+unix", .local = true},
    {.name = "unix", .local = true},
}};

/// Takes literals only, since any piece of a mistyped URL may be a piece of a password.
[[noreturn]] void reject(const char* problem) { throw InvalidRule(std::string("the Redis URL ") + problem); }

template <class Number>
std::optional<Number> whole_number(std::string_view text, int base = 10) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string decode(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += text[at];
      continue;
    }
    const auto byte = whole_number<unsigned char>(text.substr(at + 1, 2), 16);
    at += 2;
    if (!byte || at >= text.size()) reject("has a % without two hexadecimal digits; write a % itself as %25");
    plain += static_cast<char>(*byte);
  }
  return plain;
}

const Scheme& take_scheme(std::string_view& text) {
  const std::size_t end = text.find("://");
  const auto found = std::ranges::find_if(
      schemes, [&](const Scheme& scheme) { return detail::same_word(scheme.name, text.substr(0, end)); });
  if (end == npos || found == schemes.end()) {
    reject(
        "must begin with redis://, redis+sentinel://, redis+cluster:// or redis+unix://, "
        "or for TLS with rediss://, rediss+sentinel:// or rediss+cluster://");
  }
  text.remove_prefix(end + 3);
  return *found;
}

Credentials take_credentials(std::string_view& text) {
  const std::size_t end = text.rfind('@');
  if (end == npos) return {};
  std::string_view both = text.substr(0, end);
  if (both.find_first_of("/?") != npos) {
    reject("has a / or ? before an @; in a password or a path write / as %2F, ? as %3F and @ as %40");
  }
  text.remove_prefix(end + 1);
  const std::string_view user = take_until(both, ':');
  return {decode(user), decode(both)};
}

std::string take_host(std::string_view& text) {
  if (text.starts_with('[')) {
    const bool closed = text.find(']') != npos;
    std::string host = decode(take_until(text, ']').substr(1));
    in6_addr ignored{};
    if (!closed || ::inet_pton(AF_INET6, host.substr(0, host.find('%')).c_str(), &ignored) != 1) {
      reject("has brackets that do not hold an IPv6 address");
    }
    return host;
  }
  if (std::ranges::count(text, ':') > 1) reject("has too many colons; write an IPv6 address as [::1]:6379");
  const std::string_view host = text.substr(0, text.find(':'));
  if (host.empty()) reject("lacks a host, as in redis://localhost:6379");
  if (host.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_") != npos) {
    reject("has a host with something other than letters, digits, dots, hyphens and underscores");
  }
  text.remove_prefix(host.size());
  return std::string(host);
}

Address read_address(std::string_view text, std::uint16_t usual_port) {
  std::string host = take_host(text);
  if (text.empty()) return {std::move(host), usual_port};
  const auto port = text.starts_with(':') ? parse_port(text.substr(1)) : std::nullopt;
  if (!port) reject("has a port that is not a number from 1 to 65535");
  return {std::move(host), *port};
}

std::uint32_t read_database(std::string_view text) {
  const auto number = whole_number<std::uint32_t>(text);
  if (!number) reject("has a database that is not a number, as in redis://localhost/0");
  return *number;
}

void read_hosts_and_path(std::string_view text, Url& url) {
  const bool sentinel = url.deployment == Deployment::sentinel;
  std::string_view hosts = take_until(text, '/');
  do {
    url.addresses.push_back(read_address(take_until(hosts, ','), sentinel ? 26379 : 6379));
  } while (!hosts.empty());
  if (url.deployment == Deployment::single && url.addresses.size() > 1) {
    reject("has several hosts, which needs redis+sentinel:// or redis+cluster://");
  }
  if (sentinel) {
    url.primary_name = decode(take_until(text, '/'));
    if (url.primary_name.empty()) reject("lacks the primary's name, as in redis+sentinel://host1,host2/mymaster");
  }
  if (!text.empty()) url.database = read_database(text);
}

Address read_socket_path(std::string_view text) {
  std::string path = decode(text);
  if (!text.starts_with('/') || text.size() == 1 || path.find('\0') != npos) {
    reject("needs the socket's whole path, as in redis+unix:///run/redis/redis.sock");
  }
  if (path.size() >= sizeof(sockaddr_un::sun_path)) reject("has a socket path of more than 107 bytes");
  return {std::move(path), 0};
}

void read_query(std::string_view query, Url& url) {
  const bool sentinel = url.deployment == Deployment::sentinel;
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    const std::string_view name = take_until(value, '=');
    if (name == "db") {
      url.database = read_database(value);
    } else if (sentinel && name == "sentinel_user") {
      url.sentinel_credentials.user = decode(value);
    } else if (sentinel && name == "sentinel_password") {
      url.sentinel_credentials.password = decode(value);
    } else {
      reject(sentinel ? "takes only db, sentinel_user and sentinel_password after a ?; in a password write & as %26"
                      : "takes only db after a ?; a password goes before the host, as in redis://:password@host");
    }
  }
}

}  // namespace

Address announced(std::string_view host, std::uint16_t port, const Address& source) {
  return {host.empty() || host == "?" ? source.host : std::string(host), port};
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  const auto port = whole_number<std::uint16_t>(text);
  return port == 0 ? std::nullopt : port;
}

Url parse_url(std::string_view text) {
  if (text.size() > longest_url) reject("is longer than 8192 bytes");
  const Scheme& scheme = take_scheme(text);
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte == 0x7F; })) {
    reject("has a space, a line break or a control character; in a password write a space as %20");
  }
  if (text.find('#') != npos) reject("has a #; in a password write it as %23");

  Url url;
  url.deployment = scheme.deployment;
  url.tls = scheme.tls;
  url.credentials = take_credentials(text);
  const std::string_view place = take_until(text, '?');
  if (scheme.local) {
    url.addresses.push_back(read_socket_path(place));
  } else {
    read_hosts_and_path(place, url);
  }
  read_query(text, url);
  if (url.deployment == Deployment::cluster && url.database != 0)
    reject("names a database, but a Cluster has only 0");
  return url;
}

}  // namespace weir::redis::transport
