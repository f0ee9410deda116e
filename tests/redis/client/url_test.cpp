#include "redis/client/url.hpp"

#include <gmock/gmock.h>

#include <random>

#include "weir/error.hpp"

namespace weir::redis::transport {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string places(std::string_view url) {
  std::string text;
  for (const Address& address : parse_url(url).addresses) text += (text.empty() ? "" : " ") + address.text();
  return text;
}

std::string complaint(std::string_view url) {
  try {
    parse_url(url);
  } catch (const InvalidRule& error) {
    return error.what();
  }
  return "accepted";
}

TEST(RedisUrl, ReadsHostsAndPorts) {
  EXPECT_EQ(places("redis://cache"), "cache:6379");
  EXPECT_EQ(places("REDIS://my_cache.example:7000/"), "my_cache.example:7000");
  EXPECT_EQ(places("redis://[::1]"), "[::1]:6379");
  EXPECT_EQ(places("redis+cluster://[fe80::1%25eth0]:7000,b,10.0.0.1:1"), "[fe80::1%eth0]:7000 b:6379 10.0.0.1:1");
  EXPECT_EQ(places("redis+sentinel://a,b:5000/main"), "a:26379 b:5000");
  EXPECT_EQ(places("unix:///run/my%20redis.sock"), "/run/my redis.sock");
}

TEST(RedisUrl, ReadsEverythingElse) {
  const Url sentinel =
      parse_url("Rediss+Sentinel://me:p%2Fw:@x@a/my%20name/3?sentinel_user=s&sentinel_password=%26=");
  EXPECT_TRUE(sentinel.tls);
  EXPECT_EQ(sentinel.deployment, Deployment::sentinel);
  EXPECT_EQ(sentinel.credentials.user, "me");
  EXPECT_EQ(sentinel.credentials.password, "p/w:@x");
  EXPECT_EQ(sentinel.primary_name, "my name");
  EXPECT_EQ(sentinel.database, 3U);
  EXPECT_EQ(sentinel.sentinel_credentials.user, "s");
  EXPECT_EQ(sentinel.sentinel_credentials.password, "&=");

  const Url local = parse_url("redis+unix://:secret@/run/redis.sock?db=2");
  EXPECT_FALSE(local.tls);
  EXPECT_EQ(local.credentials.password, "secret");
  EXPECT_EQ(local.database, 2U);
  EXPECT_EQ(parse_url("rediss+cluster://a/0").deployment, Deployment::cluster);
}

TEST(RedisUrl, SaysWhatIsWrongAndRepeatsNothing) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "must begin with"},
      {"zz:6379", "must begin with"},
      {"http://zz", "must begin with"},
      {"redis://", "lacks a host"},
      {"redis://:zz", "lacks a host"},
      {"redis://:zz@", "lacks a host"},
      {"redis://me:zz", "port"},
      {"redis://zz:0", "port"},
      {"redis://zz:65536", "port"},
      {"redis://zz:", "port"},
      {"redis://zz:12/zz@host", "%2F"},
      {"redis://:zz?zz@host", "%3F"},
      {"redis://zz:12#zz@host", "%23"},
      {"redis://:zz%zz@host", "%25"},
      {"redis://:zz%4@host", "%25"},
      {"redis://:zz%@host", "%25"},
      {"redis://:zz zz@host", "%20"},
      {"redis://zz\n", "line break"},
      {"redis://${zz}", "letters, digits"},
      {"redis://::1", "[::1]"},
      {"redis://[zz]", "IPv6"},
      {"redis://[::1", "IPv6"},
      {"redis://zz,zz", "redis+cluster://"},
      {"redis://host/zz", "database"},
      {"redis://host/-1", "database"},
      {"redis://host?password=zz", "before the host"},
      {"redis+cluster://zz/1", "only 0"},
      {"redis+cluster://zz,,zz", "lacks a host"},
      {"redis+sentinel://zz", "primary's name"},
      {"redis+sentinel://host/main?sentinel_password=zz&zz", "%26"},
      {"redis+sentinel://host/main?sentinel_password=zz@zz", "%40"},
      {"unix://zz.sock", "whole path"},
      {"unix:///" + std::string(107, 'z'), "107 bytes"},
      {"redis://" + std::string(9000, 'z'), "8192 bytes"},
  };
  for (const auto& [url, advice] : cases) {
    EXPECT_THAT(complaint(url), HasSubstr(advice)) << url;
    EXPECT_THAT(complaint(url), Not(HasSubstr("zz"))) << url;
  }
}

TEST(RedisUrl, NoUnescapedPasswordEverBecomesAnAddress) {
  constexpr std::string_view letters = "z1@/:#?,[]&=%.";
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string password;
    while (random() % 5 != 0) password += letters[random() % letters.size()];
    const std::string url = "redis+cluster://me:" + password + "@host";
    if (complaint(url) != "accepted") continue;
    EXPECT_EQ(places(url), "host:6379") << url;
  }
}

}  // namespace
}  // namespace weir::redis::transport
