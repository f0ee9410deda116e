#include "redis/support/servers.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace weir::testing {
namespace {

using Words = std::vector<std::string>;
using Context = std::unique_ptr<redisContext, decltype(&redisFree)>;

void flatten(const redisReply& reply, Words& words) {
  if (reply.type == REDIS_REPLY_ARRAY) {
    for (std::size_t i = 0; i < reply.elements; ++i) flatten(*reply.element[i], words);
  } else if (reply.type == REDIS_REPLY_INTEGER) {
    words.push_back(std::to_string(reply.integer));
  } else {
    words.emplace_back(reply.str == nullptr ? "" : reply.str, reply.len);
  }
}

Words ask(redisContext& context, const Words& words) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<void, decltype(&freeReplyObject)> reply(
      redisCommandArgv(&context, static_cast<int>(words.size()), starts.data(), sizes.data()), freeReplyObject);
  if (!reply) throw std::runtime_error("no reply to " + words.front() + ": " + context.errstr);
  Words flat;
  flatten(*static_cast<redisReply*>(reply.get()), flat);
  return flat;
}

Context connect(std::uint16_t port) {
  constexpr timeval patience{.tv_sec = 30, .tv_usec = 0};
  Context context(redisConnectWithTimeout("127.0.0.1", port, patience), redisFree);
  if (context->err == 0) redisSetTimeout(context.get(), patience);
  return context;
}

std::string value_of(const Words& arguments, std::string_view flag) {
  const auto found = std::ranges::find(arguments, flag);
  return arguments.end() - found >= 2 ? found[1] : "";
}

}  // namespace

RedisServer::RedisServer(Words arguments, const std::string& config)
    : arguments_(std::move(arguments)), port_(value_of(arguments_, "--cluster-enabled") == "yes") {
  std::ofstream file(directory() / "redis.conf");
  file << "bind 127.0.0.1\nport " << port() << '\n';
  if (std::ranges::count(arguments_, "--sentinel") == 0) {
    file << "save \"\"\nrepl-diskless-sync yes\nrepl-diskless-sync-delay 0\n";
  }
  file << config << std::flush;
  restart();
}

std::string RedisServer::address() const { return "127.0.0.1:" + std::to_string(port()); }

Words RedisServer::command(const Words& words) const {
  const Context context = connect(port());
  if (context->err != 0) throw std::runtime_error("cannot connect to " + address() + ": " + context->errstr);
  const std::string password = value_of(arguments_, "--requirepass");
  if (!password.empty()) ask(*context, {"AUTH", password});
  return ask(*context, words);
}

std::string RedisServer::info(std::string_view name) const {
  const std::string text = command({"INFO", "all"}).at(0);
  const std::string label = "\n" + std::string(name) + ":";
  const std::size_t found = text.find(label);
  if (found == std::string::npos) return "";
  const std::size_t start = found + label.size();
  return text.substr(start, text.find('\r', start) - start);
}

void RedisServer::kill() {
  process_.reset();
  frozen_ = false;
}

void RedisServer::restart() {
  kill();
  std::filesystem::remove(directory() / "dump.rdb");
  const char* chosen = std::getenv("WEIR_REDIS_SERVER");
  Words words{chosen != nullptr && *chosen != '\0' ? chosen : "redis-server", directory() / "redis.conf"};
  words.insert(words.end(), arguments_.begin(), arguments_.end());
  process_.emplace(words, directory());
  if (!eventually([&] { return process_->ended() || connect(port())->err == 0; }) || process_->ended()) {
    throw std::runtime_error(words.front() + " did not start. Is it installed?\n" + process_->output());
  }
  command({"PING"});
}

void RedisServer::freeze() {
  process_->freeze();
  frozen_ = true;
}

void RedisServer::thaw() {
  process_->thaw();
  frozen_ = false;
}

Certificates::Certificates(const std::string& names) {
  const auto issue = [&](const std::string& name, const Words& more) {
    Words words{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"};
    words.insert(words.end(), {"-subj", "/CN=" + name, "-keyout", name + ".key", "-out", name + ".crt"});
    words.insert(words.end(), more.begin(), more.end());
    const Process openssl(words, directory_.path());
    if (!openssl.succeeded()) throw std::runtime_error("openssl failed. Is it installed?\n" + openssl.output());
  };
  issue("ca", {});
  issue("leaf", {"-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE", "-addext",
                 "subjectAltName=" + names});
}

Words Certificates::server_arguments(const ReservedPort& port, bool ask_for_certificate) const {
  return {"--tls-port",         std::to_string(port.number()),
          "--tls-ca-cert-file", ca_file(),
          "--tls-cert-file",    cert_file(),
          "--tls-key-file",     key_file(),
          "--tls-auth-clients", ask_for_certificate ? "yes" : "no"};
}

}  // namespace weir::testing
