// What each feature of a policy costs: to decide by, and to load.

#include "survey/survey.hpp"
#include "weir/metrics.hpp"
#include "weir/rules.hpp"

namespace weir::bench {
namespace {

constexpr std::size_t callers = 1'000;

/// In `pattern`, `#` stands for the number and `@` for three parts of an IPv4 address of its own.
std::string filled(std::string_view pattern, std::size_t number) {
  std::string text;
  for (const char letter : pattern) {
    if (letter == '#') {
      text += std::to_string(number);
    } else if (letter == '@') {
      text += std::to_string(11 + number / 65536) + '.' + std::to_string(number / 256 % 256) + '.' +
              std::to_string(number % 256);
    } else {
      text += letter;
    }
  }
  return text;
}

std::string repeat(std::size_t count, std::string_view pattern) {
  std::string text;
  for (std::size_t number = 0; number < count; ++number) text += filled(pattern, number);
  return text;
}

/// Rules in which `RATE` is yet to be filled in.
struct Sample {
  [[nodiscard]] std::string yaml(std::string_view rate) const {
    std::string text = "policies:\n";
    const std::string all = repeat(policies, "  p#: {" + body + "}\n");
    for (std::size_t from = 0; from < all.size();) {
      const std::size_t blank = std::min(all.find("RATE", from), all.size());
      text.append(all, from, blank - from).append(blank < all.size() ? rate : "");
      from = blank + 4;
    }
    return text;
  }

  std::string name;
  std::string body;
  std::size_t policies = 1;
};

std::string limit_with(const std::string& more) {
  return "limits: {user: {token_bucket: RATE, per: user, " + more + "}}";
}

std::string tenant_overrides(std::size_t count) {
  return limit_with("overrides: [" + repeat(count, "{when: {tenant: tenant-#}, token_bucket: RATE}, ") + "]");
}

std::string block_list(std::size_t count, const std::string& attribute, const std::string& entry) {
  return limit_with("") + ", block: {" + attribute + ": [" + repeat(count, entry + ", ") + "]}";
}

std::vector<Sample> samples_to_decide() {
  const std::string plain = limit_with("");
  return {
      {"One token bucket", plain},
      {"1,000 such policies, in random order", plain, 1000},
      {"Counted by three attributes", "limits: {user: {token_bucket: RATE, per: [user, tenant, ip]}}"},
      {"4 limits", "limits: {" + repeat(4, "l#: {token_bucket: RATE, per: user}, ") + "}"},
      {"32 limits", "limits: {" + repeat(32, "l#: {token_bucket: RATE, per: user}, ") + "}"},
      {"10 overrides", tenant_overrides(10)},
      {"An override for each of 1,000 tenants", tenant_overrides(1000)},
      {"An override with `during`",
       limit_with("overrides: [{during: 'Mon-Fri 09:00-18:00', timezone: Europe/Lisbon, token_bucket: RATE}]")},
      {"An override with `sample`", limit_with("overrides: [{sample: 30%, name: trial, token_bucket: RATE}]")},
      {"`exempt`: 100,000 values", plain + ", exempt: {tenant: [" + repeat(100'000, "tenant-#-x, ") + "]}"},
      {"`block`: 100,000 networks", block_list(100'000, "ip", "@.0/25")},
      {"`block`: 1,000 globs", block_list(1000, "host", "'*.site#.example'")},
      {"`block`: 1,000 globs with `*` at both ends", block_list(1000, "host", "'*site#.*'")},
      {"`block`: 1,000 conditions", plain + ", block: [" + repeat(1000, "{tenant: tenant-#, host: none}, ") + "]"},
      {"`reserve`", limit_with("reserve: {high: 20%}")},
      {"A `shadow` beside it that agrees",
       "limits: {user: {token_bucket: RATE, per: user}, new: {token_bucket: RATE, per: user, shadow: true}}"},
      {"A `shadow` beside it that objects",
       "limits: {user: {token_bucket: RATE, per: user}, new: {token_bucket: 1/97d, per: user, shadow: true}}"},
      {"A `breaker`", plain + ", breaker: true"},
      {"An `adaptive` total beside it",
       "limits: {user: {token_bucket: RATE, per: user}, all: {token_bucket: 900000000/s, adaptive: true}}"},
      {"`adaptive` slots beside it",
       "limits: {user: {token_bucket: RATE, per: user}, all: {concurrency: 90, adaptive: true}}"},
  };
}

Entrant decisions_by(const Sample& sample, Path path) {
  struct Caller {
    std::string policy, user, tenant, ip, host;
  };
  std::vector<Caller> all;
  for (std::size_t index = 0; index < callers; ++index) {
    const std::size_t scattered = index * 7919 % callers;
    all.push_back({filled("p#", scattered % sample.policies), filled("user-#", scattered),
                   filled("tenant-#", scattered), filled("@.200", scattered * 97),
                   filled("www.shop#.example", scattered)});
  }
  const Rules rules = parse_rules(sample.yaml(path == Path::admit ? "90000001/13ms" : "1/97d"));
  const auto decide = [engine = std::make_shared<Engine>(rules.policies), all](std::size_t at) {
    const Caller& caller = all[at % callers];
    Request request;
    request.policy = caller.policy;
    request.attrs.emplace_back("user", caller.user);
    request.attrs.emplace_back("tenant", caller.tenant);
    request.attrs.emplace_back("ip", caller.ip);
    request.attrs.emplace_back("host", caller.host);
    return engine->try_acquire(request).allowed();
  };
  for (std::size_t index = 0; index < callers; ++index) decide(index);
  return {loop_of(decide), path};
}

Table::Figures loading_figures(const Sample& sample) {
  const auto milliseconds = [](auto work) { return time_each(1'000'000, work); };
  const std::string yaml = sample.yaml("23/min");
  const Rules changed = parse_rules(sample.yaml("29/min"));
  const MemoryStore store;
  Rules rules;
  std::optional<Engine> engine;
  return {milliseconds([&] { rules = parse_rules(yaml); }),
          milliseconds([&] { engine.emplace(rules.policies, store); }),
          milliseconds([&] { engine->reload(rules.policies); }),
          milliseconds([&] { engine->reload(changed.policies); }),
          milliseconds([&] { prometheus_text(*engine, store); })};
}

}  // namespace

void policy_table(const Report& choice) {
  Table table(choice, "Policy", {"Admitted", "Refused"});
  for (const Sample& sample : samples_to_decide()) {
    table.time(sample.name,
               [&](std::size_t column) { return decisions_by(sample, column == 0 ? Path::admit : Path::refuse); });
  }
}

void loading_table(const Report& choice) {
  Table table(choice, "Loading, ms", {"Parse", "Start", "Reload the same", "Reload new rates", "Prometheus text"});
  const std::vector<Sample> samples{{"1,000 policies", limit_with(""), 1000},
                                    {"10,000 policies", limit_with(""), 10'000},
                                    {"1,000 overrides", tenant_overrides(1000)},
                                    {"10,000 overrides", tenant_overrides(10'000)},
                                    {"100,000 networks", block_list(100'000, "ip", "@.0/25")}};
  for (const Sample& sample : samples) table.add(sample.name, [&] { return loading_figures(sample); });
}

}  // namespace weir::bench
