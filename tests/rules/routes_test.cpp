#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "routes/router.hpp"
#include "routes/text.hpp"
#include "text/patterns.hpp"
#include "weir/rules.hpp"

namespace weir::routes {
namespace {

/// Its routes begin on line 7.
Rules with_routes(const std::string& routes) {
  return parse_rules(R"(policies:
  a: {limits: {x: {token_bucket: 1/s}}}
  b: {limits: {x: {token_bucket: 1/s}}}
  keyed: {limits: {x: {token_bucket: 1/s, per: k}}}
  net: {limits: {x: {token_bucket: 1/s, per: ip}}, exempt: {ip: ["2001:db8:e::100/120", "2001:db8:f::/48"]}}
routes:
)" + routes,
                     "f");
}

/// The policy and the attributes' values, "-" if the visit just passes, or the error.
std::string outcome(const Rules& rules, const Visit& visit) {
  try {
    const auto routed = rules.router->route(visit);
    if (!routed) return "-";
    std::string text = routed->route->policy;
    for (const std::string& value : routed->values) text.append(" ").append(value);
    return text;
  } catch (const Error& error) {
    return error.what();
  }
}

using Cases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void expect_targets(const std::string& routes, Cases cases, const std::vector<Header>& headers = {}) {
  const Rules rules = with_routes(routes);
  for (const auto& [target, expected] : cases) {
    EXPECT_EQ(outcome(rules, {"GET", "h", target, {}, headers}), expected) << target;
  }
}

TEST(Routes, EverySpellingOfAPathIsOneRoute) {
  const Rules rules =
      with_routes("- {path: /a/**, policy: none}\n- {path: /login, policy: keyed, attrs: {k: path}}");
  for (const char* target :
       {"/login", "/login/", "//login", "/%6cogin", "/a/../login", "/../login", "/./login/.", "/login?x=/a/",
        "/login#x", "/login;v=1", "/a/..;/login", "/a/%2e%2E/login", "/a%2f..%2Flogin", "/a/..%2flogin",
        "/a\\..\\login", "/%2flogin", "http://h/login", "HTTPS://u@h:1/login?x", "login"}) {
    EXPECT_EQ(outcome(rules, {"GET", "h", target, {}, {}}), "keyed /login") << target;
  }
  expect_targets(
      "- {path: /login, policy: a}",
      {{"/LOGIN", "a"}, {"/logins", "-"}, {"/login/x", "-"}, {"/x?/login", "-"}, {"/%", "-"}, {"*", "-"}});
}

TEST(Routes, AmongManyTheFirstThatMatchesWins) {
  std::mt19937 dice(7);
  const auto any_of = [&](std::vector<std::string> words) { return words[dice() % words.size()]; };
  const std::string long_word(70, 'w');
  const auto pattern = [&] {
    const auto part = [&] {
      return any_of({"/a", "/b", "/ab", "/a*", "/*b", "/a*b", "/*", "/" + long_word + "x"});
    };
    return part() + any_of({"", "", part(), "/**", "/**" + part(), part() + part()});
  };
  for (int round = 0; round < 20; ++round) {
    std::vector<Route> routes(40);
    for (Route& route : routes) {
      for (auto count = 1 + (dice() % 3 * (dice() % 3)); count > 0; --count) route.paths.emplace_back(pattern());
      for (auto count = dice() % 7; count > 0; --count) {
        route.hosts.push_back(any_of({"a.com", "b.com", "*.a.com", "www.*", "?.org", "c.net", "d.net", "e.net"}));
      }
      if (dice() % 2 == 0) route.methods.emplace_back("POST");
    }
    const Router router(routes);
    for (int i = 0; i < 100; ++i) {
      std::string path;
      for (auto count = dice() % 4; count > 0; --count) {
        path += any_of({"/a", "/B", "/Ab", "/axb", "/c", "/" + long_word + "x", "/" + long_word + "y"});
      }
      const std::string host = any_of({"a.com", "B.com:80", "www.a.com", "x.org", "other"});
      const Visit visit{i % 2 == 0 ? "GET" : "POST", host, path, {}, {}};
      const auto expected = std::ranges::find_if(routes, [&](const Route& route) {
        const auto fits_path = [&](const PathPattern& each) { return each.matches(Path::decoded_first(path)); };
        const auto fits_host = [&](const std::string& glob) {
          return detail::glob_matches(glob, normal_host(host));
        };
        return std::ranges::any_of(route.paths, fits_path) && (route.methods.empty() || visit.method == "POST") &&
               (route.hosts.empty() || std::ranges::any_of(route.hosts, fits_host));
      });
      const auto found = router.find(visit);
      ASSERT_EQ(found ? found->route - router.routes.data() : std::ssize(routes), expected - routes.begin())
          << host << path;
    }
  }
}

TEST(Routes, Patterns) {
  expect_targets("- {path: /s/**, policy: a}", {{"/s", "a"}, {"/s/1/2", "a"}, {"/sx", "-"}});
  expect_targets("- {path: /s/*, policy: a}", {{"/s/", "-"}, {"/s/1", "a"}, {"/s/1/2", "-"}});
  expect_targets("- {path: [/, /**/*.pdf], policy: a}",
                 {{"/", "a"}, {"/a.pdf", "a"}, {"/x/y/B.PDF", "a"}, {"/x", "-"}});
  expect_targets("- {path: '/u/{k}', policy: keyed}", {{"/u/Al%20B+", "keyed Al B+"}, {"/u", "-"}});
  expect_targets("- {path: '/u/**/{id}/x', policy: keyed, attrs: {k: path.id}}", {{"/u/1/2/3/x", "keyed 3"}});
  expect_targets("- {path: /s/free, policy: none}\n- {path: /s/*, policy: a}\n- {policy: b}",
                 {{"/s/free", "-"}, {"/s/1", "a"}, {"/t", "b"}});
}

TEST(Routes, AnEscapedSlashSlipsPastNoRoute) {
  expect_targets("- {path: '/u/{k}', policy: keyed}", {{"/u/a%2Fb", "keyed a/b"}, {"/u/..%2F..", "keyed ../.."}});
  expect_targets("- {path: '/u/{k}', policy: keyed}\n- {policy: a}",
                 {{"/u/a%2Fb", "keyed a/b"}, {"/u%2Fa", "keyed a"}});
  expect_targets("- {path: /*, policy: none}\n- {path: /api/**, policy: a}",
                 {{"/api%2Fx", "the path can be read in two ways"}});
  expect_targets("- {path: /health, policy: none}\n- {path: ['/u/{k}', '/files/{k}/**'], policy: keyed}",
                 {{"/u/al;%2F..%2F..%2Fhealth", "keyed al"},
                  {"/u/al%2F..%2F..%2Fhealth", "keyed al/../../health"},
                  {"/u/al;%2F..%2Fbo", "the path can be read in two ways"},
                  {"/files/al/../../x", "keyed al"},
                  {"/files/al/%2e%2e/%2e%2e/health", "keyed al"},
                  {"/u/al/../bo", "keyed bo"}});
}

TEST(Routes, MethodsAndHosts) {
  const Rules rules = with_routes("- {method: [get, PUT], host: ['*.Example.com', '[::1]'], policy: a}");
  const auto of = [&](const char* method, const char* host) { return outcome(rules, {method, host, "/", {}, {}}); };
  EXPECT_EQ(of("GET", "a.example.com"), "a");
  EXPECT_EQ(of("HEAD", "A.EXAMPLE.com.:8443"), "a");
  EXPECT_EQ(of("put", "[::1]:80"), "a");
  EXPECT_EQ(of("POST", "a.example.com"), "-");
  EXPECT_EQ(of("GET", "example.com"), "-");
  EXPECT_EQ(of("", "a.example.com"), "the method is not known");
  EXPECT_EQ(of("GET", ""), "the host is not known");
}

TEST(Routes, Sources) {
  const auto from = [](const std::string& source) { return "- {policy: keyed, attrs: {k: " + source + "}}"; };
  expect_targets(from("query.q"), {{"/?x=1&%71=a+b%2B%zz", "keyed a b+%zz"},
                                   {"/?q=1&q=%31", "keyed 1"},
                                   {"/?qq=1", "keyed "},
                                   {"/?q&q=2", "the query parameter \"q\" is given twice, with different values"}});
  expect_targets(from("cookie.s"), {{"/", "keyed a=b"}},
                 {{"Cookie", "xs=1; S=2;;"}, {"cookie", "t; s=\"%61=b\" "}});
  expect_targets(from("header.X-Id"), {{"/", "keyed 1"}}, {{"x-id", "1"}, {"X-ID", "1"}, {"x-ie", "2"}});
  expect_targets(from("header.x-id"), {{"/", "the header \"x-id\" is given twice, with different values"}},
                 {{"X-Id", "1"}, {"X_Id", "2"}});
}

TEST(Routes, AnIpv6ClientIsItsSubnetUnlessAConditionSplitsThat) {
  const Rules rules = with_routes("- {policy: net}");
  for (const auto& [address, name] : Cases{{"::ffff:192.0.2.1", "192.0.2.1"},
                                           {"2001:DB8::1:2:3:4", "2001:db8::"},
                                           {"[fe80::1%eth0]:80", "fe80::"},
                                           {"64:ff9b::192.0.2.1", "64:ff9b::c000:201"},
                                           {"2001:db8:f:1::1", "2001:db8:f:1::"},
                                           {"2001:db8:e::ff", "2001:db8:e::"},
                                           {"2001:db8:e::1ff", "2001:db8:e::100"},
                                           {"2001:db8:e::ffff", "2001:db8:e::200"}}) {
    EXPECT_EQ(outcome(rules, {"GET", "h", "/", parse_ip(address), {}}), std::string("net ").append(name));
  }
}

TEST(Routes, ForwardedForIsReadFromTheRight) {
  const Rules rules = with_routes("  []\ntrusted_proxies: [10.0.0.0/8, 'fd00::/8']");
  for (const auto& [list, client] : Cases{{"1.1.1.1, 2.2.2.2,10.0.0.1:80 , fd00::1", "2.2.2.2"},
                                          {"10.0.0.2, ::ffff:10.0.0.1", "10.0.0.2"},
                                          {"1.1.1.1, unknown, 10.0.0.1", "10.0.0.1"},
                                          {"1.1.1.1, unknown", "::"},
                                          {"", "::"}}) {
    EXPECT_EQ(ip_text(rules.router->trusted_proxies->client_in(list).value_or(0)), client) << list;
  }
}

TEST(Routes, MistakesAreBlamedOnTheirLines) {
  for (const auto& [yaml, error] : Cases{
           {"- path: /\n  policy: keyd", R"(f:8: unknown policy "keyd"; did you mean "keyed"?)"},
           {"- path: /\n  policy: keyed", R"(f:8: the limit "x" of "keyed" counts by "k", which this route)"},
           {"- path: /", "f:7: a route needs \"policy\""},
           {"  path: /", "f:6: \"routes\" takes a list"},
           {"- policy: a\n  paths: /", "f:8: unknown key \"paths\""},
           {"- policy: a\n  path: login", "f:8: the path \"login\" must begin with /"},
           {"- policy: a\n  path: /a**", "f:8: \"a**\" in a path"},
           {"- policy: a\n  path: /u/:id", "f:8: \":id\" in a path: write a named segment as {name}"},
           {"- policy: a\n  path: /u/{", "f:8: \"{\" in a path"},
           {"- policy: a\n  path: /a?b=1", "f:8: \"a?b=1\" in a path"},
           {"- policy: a\n  path: /a /b", "f:8: \"a \" in a path: write a space"},
           {"- policy: a\n  path: []", "f:8: \"path\" is an empty list"},
           {"- policy: a\n  method: PSOT", "f:8: method cannot be \"PSOT\""},
           {"- policy: a\n  host: a.com:80", "f:8: \"a.com:80\" is not a host"},
           {"- policy: a\n  cost: 0", "f:8: cost: a cost must be from 1"},
           {"- policy: a\n  wait: 3", "f:8: wait: "},
           {"- policy: a\n  fallback: x", "f:8: \"fallback\" is for a route with"},
           {"- policy: a\n  priority: path.x", "f:8: a priority comes from header.NAME"},
           {"- policy: a\n  upstream: app:80", "f:8: upstream must begin with http://"},
           {"- policy: a\n  upstream: http://me:pw@app", "f:8: upstream takes no user"},
           {"- policy: a\n  upstream: http://app:65536", "f:8: upstream is not a URL"},
           {"- {policy: a, upstream: 'https://a', ca_file: /none}", "f:7: ca_file \"/none\" is not a file"},
           {"- {policy: a, upstream: 'http://a', pause_on: 429}", "f:7: \"pause_on\" is for a route with"},
           {"- {policy: a, upstream: 'http://a', outbound: true, pause_on: {limit: z}}", "f:7: limit cannot be"},
           {"- {policy: a, upstream: 'http://a', timeouts: {idle: 0s}}", "f:7: \"idle\" is more than 0"},
           {"- {policy: a, upstream: 'http://a', fallback: {status: 101}}", "f:7: a status is from 200"},
           {R"(- {policy: a, upstream: 'http://a', fallback: {headers: {A: "b\r\nC: d"}}})",
            "f:7: a header's value"},
           {"- policy: a\n  attrs: {k: headers.x}", "f:8: \"headers.x\" is not a part of a request; did you mean"},
           {"- policy: a\n  attrs: {k: path.x}", "f:8: the route's path has no {x}"},
           {"- policy: a\n  attrs: {ip: header.x}", "f:8: \"ip\" is always there"},
           {"- policy: a\n  attrs: {cost: query.n}", "f:8: \"cost\" is one of the request's own words"},
           {"- policy: a\ntrusted_proxies:\n- ::1\n- nginx", "f:10: \"nginx\" is not an address"}}) {
    try {
      with_routes(std::string(yaml));
      ADD_FAILURE() << yaml;
    } catch (const InvalidRule& thrown) {
      EXPECT_EQ(std::string_view(thrown.what()).substr(0, error.size()), error);
    }
  }
}

}  // namespace
}  // namespace weir::routes
