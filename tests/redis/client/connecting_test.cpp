// Logging in, TLS, and being pointed at the wrong thing.

#include <fcntl.h>

#include "redis/client/dialer.hpp"
#include "redis/client/rig.hpp"

namespace weir::testing {
namespace {

TEST(RedisConnecting, UsesAPasswordAndADatabase) {
  const RedisServer server({"--requirepass", "s3/cr@t"});
  Rig rig("redis://:s3%2Fcr@t@localhost:" + std::to_string(server.port()) + "/5");
  EXPECT_EQ(rig.call().value(), 1);
  EXPECT_THAT(server.info("db5"), HasSubstr("keys=1"));

  EXPECT_THAT(refusal(server.url()), HasSubstr("needs a password"));
  EXPECT_THAT(refusal("redis://:hunter2@" + server.address()),
              AllOf(HasSubstr("refuses the user name or password"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(refusal("redis://hunter2@" + server.address()),
              AllOf(HasSubstr("follows a colon"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(refusal("redis://:s3%2Fcr@t@" + server.address() + "/99"), HasSubstr("database number"));
}

TEST(RedisConnecting, NeverRepeatsAPasswordThatTheServerEchoes) {
  const RedisServer server({}, "rename-command AUTH \"\"\n");
  EXPECT_THAT(refusal("redis://:hunter2@" + server.address()),
              AllOf(HasSubstr("password"), Not(HasSubstr("hunter2"))));
}

TEST(RedisConnecting, NeedsOnlyScriptsFromAnAcl) {
  const RedisServer server;
  server.command({"ACL", "SETUSER", "me", "on", ">pw", "~n", "resetchannels", "+eval", "+incr"});
  const std::string url = "redis://me:pw@" + server.address();
  EXPECT_THAT(refusal(url), HasSubstr("+eval +evalsha"));

  server.command({"ACL", "SETUSER", "me", "+evalsha"});
  Rig rig(url);
  rig.client.listen("news", [](std::string_view) {});
  EXPECT_TRUE(eventually([&] { return !rig.log().empty(); }));
  EXPECT_EQ(rig.call_together(std::vector<Job>(11)), sequence(1, 11));
  EXPECT_THAT(rig.log(), ElementsAre(HasSubstr("+subscribe +publish &news")));
}

TEST(RedisConnecting, UsesAUnixSocket) {
  const RedisServer server({"--unixsocket", "redis.sock"});
  const std::string path = server.directory() / "redis.sock";
  Rig rig("redis+unix://" + path + "?db=1");
  EXPECT_EQ(rig.call().value(), 1);
  EXPECT_THAT(server.info("db1"), HasSubstr("keys=1"));
  EXPECT_THAT(refusal("unix://" + path + "x"), HasSubstr("No such file"));
}

TEST(RedisConnecting, SaysWhatToDoAboutTheWrongKindOfServer) {
  const ReservedPort closed;
  const std::string nowhere = std::to_string(closed.number());
  const RedisServer plain;
  const RedisServer replica({"--replicaof", "127.0.0.1", nowhere});
  const RedisServer node({"--cluster-enabled", "yes"});
  const RedisServer sentinel({"--sentinel"});

  EXPECT_THAT(refusal("redis://127.0.0.1:" + nowhere), HasSubstr("127.0.0.1:" + nowhere + ": Connection refused"));
  EXPECT_THAT(refusal("redis://:pw@" + plain.address()), HasSubstr("it has no password"));
  EXPECT_THAT(refusal(replica.url()), HasSubstr("it is a replica"));
  EXPECT_THAT(refusal(node.url()), HasSubstr("use redis+cluster://"));
  EXPECT_THAT(refusal(sentinel.url()), HasSubstr("use redis+sentinel://"));
  EXPECT_THAT(refusal("redis+cluster://" + plain.address()), HasSubstr("not part of a Cluster"));
  EXPECT_THAT(refusal("redis+cluster://" + node.address()), HasSubstr("no slots assigned"));
  EXPECT_THAT(refusal("redis+sentinel://" + plain.address() + "/main"), HasSubstr("not a Sentinel"));
  EXPECT_THAT(refusal("redis+sentinel://" + sentinel.address() + "/main"), HasSubstr("no primary named \"main\""));
}

TEST(RedisConnecting, ManagesWithoutHelloAndInfo) {
  const ReservedPort closed;
  const RedisServer replica({"--replicaof", "127.0.0.1", std::to_string(closed.number())},
                            "rename-command HELLO \"\"\n");
  EXPECT_THAT(refusal(replica.url()), HasSubstr("it is a replica"));
  const RedisServer mute({}, "rename-command HELLO \"\"\nrename-command INFO \"\"\n");
  EXPECT_EQ(Rig(mute.url()).call().value(), 1);
}

TEST(RedisConnecting, WantsVersion6Point2) {
  using namespace redis::transport;
  const auto check = [](const char* version) {
    check_identity({version, "standalone", "master"}, Deployment::single);
  };
  for (const char* old : {"5.0.14", "6.0.20"}) EXPECT_THROW(check(old), Rejected) << old;
  for (const char* fine : {"6.2.0", "7.0.15", "10.0.0", ""}) EXPECT_NO_THROW(check(fine)) << fine;
}

TEST(RedisConnecting, StartingTakesLongerThanTheTimeoutIfItMust) {
  const RedisServer server;
  Proxy proxy(server.port());
  proxy.delay(50ms);
  EXPECT_TRUE(Rig(proxy.url(), patient(1ms)).client.reachable(0));
}

TEST(RedisConnecting, LeavesNoDescriptorToAProgramThatIsRun) {
  const auto inheritable = [] {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; ++descriptor) count += ::fcntl(descriptor, F_GETFD) == 0 ? 1 : 0;
    return count;
  };
  const RedisServer server;
  const int before = inheritable();
  const Rig rig(server.url());
  EXPECT_EQ(inheritable(), before);
}

TEST(RedisConnecting, RefusesWhatIsNotAReplyOrIsTooLarge) {
  using namespace redis::transport;
  ReplyReader web;
  web.feed("HTTP/1.1 400 Bad Request\r\n");
  EXPECT_THROW(web.next(), Broken);
  ReplyReader endless;
  endless.feed("$100000000\r\n");
  EXPECT_THROW(endless.feed(std::string(ReplyReader::largest_reply, 'x')), Broken);
}

class RedisTls : public ::testing::Test {
 protected:
  [[nodiscard]] std::string url(const std::string& host = "localhost") const {
    return "rediss://" + host + ":" + std::to_string(port.number());
  }
  static RedisOptions trusting(const Certificates& certificates) {
    RedisOptions options = patient();
    options.ca_file = certificates.ca_file();
    return options;
  }

  ReservedPort port;
  Certificates certificates;
};

TEST_F(RedisTls, CarriesCallsAndReconnects) {
  RedisServer server(certificates.server_arguments(port));
  for (const char* host : {"localhost", "127.0.0.1"}) {
    Rig rig(url(host), trusting(certificates));
    EXPECT_EQ(rig.call({.ballast = std::string(3'000'000, 'x')}).value(), 1);
    server.command({"CLIENT", "KILL", "TYPE", "normal"});
    EXPECT_EQ(rig.call_together(std::vector<Job>(25)), sequence(2, 26));
    server.restart();
    EXPECT_EQ(rig.call({.keys = {"other"}}).fate(), Fate::done);
  }
}

TEST_F(RedisTls, ChecksTheAuthorityAndTheName) {
  const Certificates misnamed("DNS:elsewhere.test");
  const RedisServer server(misnamed.server_arguments(port));
  EXPECT_THAT(refusal(url()), HasSubstr("not trusted"));
  EXPECT_THAT(refusal(url(), trusting(certificates)), HasSubstr("not trusted"));
  EXPECT_THAT(refusal(url(), trusting(misnamed)), HasSubstr("not for localhost"));
  EXPECT_THAT(refusal(url("127.0.0.1"), trusting(misnamed)), HasSubstr("not for 127.0.0.1"));
  EXPECT_THAT(refusal("redis://127.0.0.1:" + std::to_string(port.number())), HasSubstr("rediss"));
}

TEST_F(RedisTls, ShowsAClientCertificate) {
  const RedisServer server(certificates.server_arguments(port, true));
  RedisOptions options = trusting(certificates);
  EXPECT_THAT(refusal(url(), options), HasSubstr("cert_file"));
  options.cert_file = certificates.cert_file();
  EXPECT_THROW(Rig(url(), options), InvalidRule);
  options.key_file = certificates.ca_file();
  EXPECT_THROW(Rig(url(), options), InvalidRule);
  options.key_file = certificates.key_file();
  EXPECT_EQ(Rig(url(), options).call().value(), 1);
  options.ca_file += ".missing";
  EXPECT_THROW(Rig(url(), options), InvalidRule);
}

TEST_F(RedisTls, AnAnnouncedAddressMayHaveTheCertificateOfTheNameInTheUrl) {
  const Certificates named("DNS:localhost");
  const RedisServer primary(named.server_arguments(port));
  const ReservedPort sentinel_port;
  std::vector<std::string> arguments = named.server_arguments(sentinel_port);
  arguments.insert(arguments.begin(), "--sentinel");
  const RedisServer sentinel(arguments,
                             "sentinel monitor main 127.0.0.1 " + std::to_string(port.number()) + " 1\n");
  Rig rig("rediss+sentinel://localhost:" + std::to_string(sentinel_port.number()) + "/main", trusting(named));
  EXPECT_EQ(rig.call().value(), 1);
}

}  // namespace
}  // namespace weir::testing
