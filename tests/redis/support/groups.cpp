// Servers that work together: a Cluster, and a primary behind Sentinels.

#include <algorithm>
#include <stdexcept>

#include "redis/support/servers.hpp"

namespace weir::testing {
namespace {

using Words = std::vector<std::string>;
using Servers = std::vector<std::unique_ptr<RedisServer>>;

constexpr int primaries = 3;
constexpr int slots = 16'384;

void await(const char* what, const std::function<bool()>& holds) {
  if (!eventually(holds)) throw std::runtime_error(std::string("gave up waiting for ") + what);
}

void order(const RedisServer& server, const Words& words) {
  const std::string reply = server.command(words).at(0);
  if (reply != "OK") throw std::runtime_error(words.at(0) + " " + words.at(1) + ": " + reply);
}

std::string port_of(const RedisServer& server) { return std::to_string(server.port()); }
std::string id_of(const RedisServer& server) { return server.command({"CLUSTER", "MYID"}).at(0); }
bool in_step(const RedisServer& replica) { return replica.info("master_link_status") == "up"; }

/// The rest of CLUSTER INFO, from the value called `name` on.
std::string cluster_info(const RedisServer& server, const std::string& name) {
  const std::string info = server.command({"CLUSTER", "INFO"}).at(0);
  return info.substr(info.find(name + ":") + name.size() + 1);
}

RedisServer& find(const Servers& servers, const std::function<bool(const RedisServer&)>& fits) {
  const auto found = std::ranges::find_if(servers, [&](const auto& server) { return fits(*server); });
  if (found == servers.end()) throw std::runtime_error("no such server");
  return **found;
}

std::string addresses(const Servers& servers) {
  std::string text;
  for (const auto& server : servers) text += (text.empty() ? "" : ",") + server->address();
  return text;
}

std::size_t occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// Waits until every node knows of so many primaries and replicas.
void await_roles(const Servers& servers, std::size_t replicas) {
  for (const auto& server : servers) {
    await("the nodes to meet", [&] {
      const std::string nodes = server->command({"CLUSTER", "NODES"}).at(0);
      return occurrences(nodes, "master") == servers.size() - replicas && occurrences(nodes, "slave") == replicas;
    });
  }
}

}  // namespace

RedisCluster::RedisCluster(int replicas, const Words& arguments) {
  Words all{"--cluster-enabled", "yes", "--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no"};
  all.insert(all.end(), {"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no"});
  // A replica that has had nothing from its primary is not listed.
  all.insert(all.end(), {"--repl-ping-replica-period", "1"});
  all.insert(all.end(), arguments.begin(), arguments.end());
  for (int i = 0; i < primaries * (1 + replicas); ++i) {
    const RedisServer& server = *servers.emplace_back(std::make_unique<RedisServer>(all));
    order(server, {"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    if (i < primaries) {
      Words add{"CLUSTER", "ADDSLOTS"};
      for (int slot = slots * i / primaries; slot < slots * (i + 1) / primaries; ++slot) {
        add.push_back(std::to_string(slot));
      }
      order(server, add);
    }
    for (int other = 0; other < i; ++other)
      order(server, {"CLUSTER", "MEET", "127.0.0.1", port_of(*servers[other])});
  }
  await_roles(servers, 0);
  for (std::size_t i = primaries; i < servers.size(); ++i) {
    order(*servers[i], {"CLUSTER", "REPLICATE", id_of(*servers[i % primaries])});
  }
  await_roles(servers, servers.size() - primaries);
  for (std::size_t i = 0; i < servers.size(); ++i) {
    await("the Cluster to come up", [&] {
      const std::string state = servers[i]->command({"CLUSTER", "INFO"}).at(0);
      return occurrences(state, "cluster_state:ok") + occurrences(state, "cluster_slots_ok:16384") == 2 &&
             (i < primaries || in_step(*servers[i]));
    });
  }
}

std::string RedisCluster::url() const { return "redis+cluster://" + addresses(servers); }

const RedisServer& RedisCluster::any_running() const { return find(servers, &RedisServer::running); }

int RedisCluster::slot_of(const std::string& key) const {
  return std::stoi(any_running().command({"CLUSTER", "KEYSLOT", key}).at(0));
}

RedisServer& RedisCluster::primary_of(int slot) const {
  // Each range is its first slot, its last, and then its primary's host and port.
  const Words map = any_running().command({"CLUSTER", "SLOTS"});
  const auto numeric = [](const std::string& word) {
    return !word.empty() && word.size() <= 5 && word.find_first_not_of("0123456789") == std::string::npos;
  };
  for (std::size_t i = 0; i + 3 < map.size(); ++i) {
    if (numeric(map[i]) && numeric(map[i + 1]) && std::stoi(map[i]) <= slot && slot <= std::stoi(map[i + 1])) {
      return find(servers, [&](const RedisServer& server) { return port_of(server) == map[i + 3]; });
    }
  }
  throw std::runtime_error("nobody serves slot " + std::to_string(slot));
}

RedisServer& RedisCluster::replica_of(const RedisServer& primary) const {
  return find(servers, [&](const RedisServer& server) {
    return server.running() && server.info("master_port") == port_of(primary);
  });
}

void RedisCluster::begin_move(int slot, const RedisServer& to) const {
  const RedisServer& from = primary_of(slot);
  order(to, {"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", id_of(from)});
  order(from, {"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", id_of(to)});
}

void RedisCluster::move_keys(int slot, const RedisServer& to, int most) const {
  const RedisServer& from = primary_of(slot);
  const Words keys = from.command({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), std::to_string(most)});
  Words migrate{"MIGRATE", "127.0.0.1", port_of(to), "", "0", "30000", "REPLACE", "KEYS"};
  migrate.insert(migrate.end(), keys.begin(), keys.end());
  if (!keys.empty()) from.command(migrate);
}

void RedisCluster::finish_move(int slot, const RedisServer& to) const {
  const RedisServer& from = primary_of(slot);
  const Words assign{"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", id_of(to)};
  await("the slot to empty", [&] {
    move_keys(slot, to);
    return from.command({"CLUSTER", "COUNTKEYSINSLOT", std::to_string(slot)}).at(0) == "0";
  });
  order(to, assign);
  // Once every node has heard the new owner's claim, no older claim can win the slot back.
  const std::string epoch = cluster_info(to, "cluster_my_epoch");
  for (const auto& server : servers) {
    await("a new epoch to spread", [&] {
      return !server->running() || std::stoi(cluster_info(*server, "cluster_current_epoch")) >= std::stoi(epoch);
    });
  }
  for (const auto& server : servers) {
    if (server->running() && server.get() != &to) server->command(assign);
  }
  await("the slot to move", [&] { return &primary_of(slot) == &to; });
}

void RedisCluster::move_slot(int slot, const RedisServer& to) const {
  if (&primary_of(slot) == &to) return;
  begin_move(slot, to);
  finish_move(slot, to);
}

void RedisCluster::promote(const RedisServer& replica) {
  await("a failover", [&] {
    replica.command({"CLUSTER", "FAILOVER"});
    return eventually([&] { return replica.info("role") == "master"; }, std::chrono::seconds{6});
  });
}

SentinelGroup::SentinelGroup(int replicas, const std::string& password, const std::string& sentinel_password) {
  Words arguments;
  if (!password.empty()) arguments = {"--requirepass", password, "--masterauth", password};
  const RedisServer& first = *servers.emplace_back(std::make_unique<RedisServer>(arguments));
  arguments.insert(arguments.end(), {"--replicaof", "127.0.0.1", port_of(first)});
  for (int i = 0; i < replicas; ++i) servers.push_back(std::make_unique<RedisServer>(arguments));
  for (int i = 1; i <= replicas; ++i) await("a replica", [&] { return in_step(*servers[i]); });

  // Sentinels that are told of each other need not spend two seconds finding out.
  const auto line = [](const std::string& setting, const std::string& value) {
    return "sentinel " + setting + " " + name + " " + value + "\n";
  };
  std::string config = line("monitor", "127.0.0.1 " + port_of(first) + " 2") +
                       line("down-after-milliseconds", "1000") + line("failover-timeout", "3000");
  if (!password.empty()) config += line("auth-pass", password);
  arguments = {"--sentinel"};
  if (!sentinel_password.empty()) arguments.insert(arguments.end(), {"--requirepass", sentinel_password});
  for (char digit = '1'; digit <= '3'; ++digit) {
    std::string own = config + "sentinel myid " + std::string(40, digit) + "\n";
    for (std::size_t other = 0; other < sentinels.size(); ++other) {
      const std::string id(40, static_cast<char>('1' + other));
      own += line("known-sentinel", "127.0.0.1 " + port_of(*sentinels[other]) + " " + id);
    }
    sentinels.push_back(std::make_unique<RedisServer>(arguments, own));
  }
  for (const auto& sentinel : sentinels) {
    await("a Sentinel to find the replicas",
          [&] { return std::ranges::count(sentinel->command({"SENTINEL", "REPLICAS", name}), "ok") == replicas; });
  }
}

std::string SentinelGroup::url() const { return "redis+sentinel://" + addresses(sentinels) + "/" + name; }

RedisServer& SentinelGroup::primary() const {
  const Words address =
      find(sentinels, &RedisServer::running).command({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name});
  return find(servers, [&](const RedisServer& server) { return port_of(server) == address.at(1); });
}

void SentinelGroup::fail_over() const {
  const RedisServer* old = &primary();
  await("a failover", [&] {
    if (&primary() != old) return true;
    find(sentinels, &RedisServer::running).command({"SENTINEL", "FAILOVER", name});
    return eventually([&] { return &primary() != old; }, std::chrono::seconds{3});
  });
}

}  // namespace weir::testing
