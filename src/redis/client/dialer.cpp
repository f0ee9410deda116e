#include "redis/client/dialer.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace weir::redis::transport {
namespace {

bool too_old(const std::string& version) {
  std::pair<int, int> number{};
  const char* end = version.data() + version.size();
  const char* dot = std::from_chars(version.data(), end, number.first).ptr;
  if (dot == version.data() || dot == end) return false;
  std::from_chars(dot + 1, end, number.second);
  return number < std::pair(6, 2);
}

Reply log_in(Connection& connection, const Credentials& credentials, const Patience& patience) {
  if (credentials.user.empty()) return connection.ask({"AUTH", credentials.password}, patience);
  return connection.ask({"AUTH", credentials.user, credentials.password}, patience);
}

/// Errors that a server sends before it has read anything.
void check_welcome(const Reply& reply) {
  if (reply.code() == "DENIED") throw Rejected("it is in protected mode; give it a password");
  if (reply.is_error() && reply.text().starts_with("ERR max number of clients")) throw Broken(reply.printable());
}

/// Never quotes the reply, since an error can repeat the command's arguments.
void check_login(const Reply& reply, const Credentials& credentials) {
  if (!reply.is_error()) return;
  check_welcome(reply);
  if (reply.text().find("without any password configured") != std::string_view::npos) {
    throw Rejected("it has no password, but the URL gives one; remove it");
  }
  if (credentials.password.empty()) {
    throw Rejected("the URL has a user but no password; a password follows a colon, as in redis://:password@host");
  }
  throw Rejected("it refuses the user name or password; check those in the URL");
}

std::string info_field(std::string_view info, const std::string& name) {
  const std::size_t found = info.find("\n" + name + ":");
  if (found == std::string_view::npos) return "";
  info.remove_prefix(found + name.size() + 2);
  return std::string(info.substr(0, info.find('\r')));
}

/// HELLO needs no permission. INFO is for old servers and proxies, which lack it. Empty if it wants a password.
std::optional<Identity> identify(Connection& connection, const Patience& patience) {
  const Reply hello = connection.ask({"HELLO", "2"}, patience);
  check_welcome(hello);
  if (hello.code() == "NOAUTH") return std::nullopt;
  if (hello.is_error()) {
    const Reply info = connection.ask({"INFO"}, patience);
    if (info.code() == "NOAUTH") return std::nullopt;
    const std::string_view text = info.text();
    return Identity{info_field(text, "redis_version"), info_field(text, "redis_mode"), info_field(text, "role")};
  }
  Identity identity;
  for (std::size_t i = 0; i < hello.size(); i += 2) {
    if (hello[i].text() == "version") identity.version = hello[i + 1].printable();
    if (hello[i].text() == "mode") identity.mode = hello[i + 1].text();
    if (hello[i].text() == "role") identity.role = hello[i + 1].text();
  }
  return identity;
}

}  // namespace

void check_identity(const Identity& identity, Deployment wanted) {
  if (wanted != Deployment::sentinel && too_old(identity.version)) {
    throw Rejected("it is version " + identity.version + "; upgrade it to 6.2 or later");
  }
  if (identity.mode == "sentinel" && wanted != Deployment::sentinel) {
    throw Rejected("it is a Sentinel; use redis+sentinel://host:port/name, with the primary's name");
  }
  if (identity.mode == "cluster" && wanted != Deployment::cluster) {
    throw Rejected("it is a node of a Cluster; use redis+cluster://");
  }
  if (identity.mode == "standalone" && wanted != Deployment::single) {
    throw Rejected(wanted == Deployment::cluster ? "it is not part of a Cluster; use redis://"
                                                 : "it is not a Sentinel; name the Sentinels, or use redis://");
  }
  if (wanted == Deployment::single && (identity.role == "replica" || identity.role == "slave")) {
    throw Rejected("it is a replica; name its primary, or use redis+sentinel://");
  }
}

Dialer::Dialer(Url url, const RedisOptions& options) : url_(std::move(url)) {
  if (url_.tls) tls_.emplace(TlsFiles{options.ca_file, options.cert_file, options.key_file});
}

std::unique_ptr<Connection> Dialer::open(const Address& address, const Patience& patience) const {
  auto connection = std::make_unique<Connection>(address, patience);
  if (!tls_) return connection;
  std::vector<std::string> names{address.host};
  // Clusters and Sentinels tend to announce IP addresses, while their certificates have the names in the URL.
  if (std::ranges::count(url_.addresses, address) == 0) {
    for (const Address& named : url_.addresses) names.push_back(named.host);
  }
  try {
    connection->start_tls(*tls_, std::move(names), patience);
  } catch (const TimedOut&) {
    throw TimedOut("no answer to the TLS handshake; check that this port has TLS");
  }
  return connection;
}

std::unique_ptr<Connection> Dialer::dial(const Address& address, const Patience& patience) const {
  std::unique_ptr<Connection> connection = open(address, patience);
  if (!url_.credentials.empty()) check_login(log_in(*connection, url_.credentials, patience), url_.credentials);
  const std::optional<Identity> identity = identify(*connection, patience);
  if (!identity) throw Rejected("it needs a password; give it in the URL, as in redis://:password@host");
  check_identity(*identity, url_.deployment == Deployment::cluster ? Deployment::cluster : Deployment::single);
  if (url_.database != 0) {
    const Reply reply = connection->ask({"SELECT", std::to_string(url_.database)}, patience);
    if (reply.is_error()) throw Rejected("it refuses the URL's database number: " + reply.printable());
  }
  return connection;
}

std::unique_ptr<Connection> Dialer::dial_sentinel(const Address& address, const Patience& patience) const {
  std::unique_ptr<Connection> connection = open(address, patience);
  const auto admits = [&](const Credentials& credentials) {
    return !credentials.empty() && !log_in(*connection, credentials, patience).is_error();
  };
  if (!url_.sentinel_credentials.empty() && !admits(url_.sentinel_credentials)) {
    throw Rejected("it refuses the URL's sentinel_user or sentinel_password");
  }
  std::optional<Identity> identity = identify(*connection, patience);
  if (!identity && (admits(url_.credentials) || admits({.user = "", .password = url_.credentials.password}))) {
    identity = identify(*connection, patience);
  }
  if (!identity) throw Rejected("it needs a password; add ?sentinel_password= to the URL");
  check_identity(*identity, Deployment::sentinel);
  return connection;
}

void check_scripting(Connection& connection, const Patience& patience) {
  connection.put({"EVAL", "return 1", "0"});
  connection.put({"EVALSHA", "e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "0"});  // the same script
  for (int replies = 0; replies < 2; ++replies) {
    const Reply reply = connection.await_reply(patience);
    if (reply.code() == "NOPERM") throw Rejected("this user may not run scripts; its ACL needs +eval +evalsha");
    if (reply.is_error() && reply.code() != "NOSCRIPT")
      throw Broken("it will not run a script: " + reply.printable());
  }
}

}  // namespace weir::redis::transport
