"""What `weir replay` and `weir suggest` make of traffic."""
import collections
import json
import re

from replay_harness import PER_IP, ReplayTest, log_line, log_of, policy, visits

VISITS = visits()
ROUTED = """policies:
  login: {limits: {client: {fixed_window: 1/h, per: ip}}}
  shop:
    limits:
      item: {fixed_window: 1/h, per: item}
      buyer: {fixed_window: 1/h, per: user, if_missing: share}
routes:
  - {path: /health, policy: none}
  - {path: /login, method: POST, policy: login, wait: 2h}
  - {path: /shop/**, policy: shop, attrs: {item: query.item, user: header.x-user-id}}
"""


def refused_by_limit(summary):
    return {limit["limit"]: limit["refused"] for limit in summary["limits"] if limit["tried"]}


class Findings(ReplayTest):
    def test_it_says_whom_a_limit_refuses(self):
        refused, requests = collections.Counter(), collections.Counter(ip for _, ip in VISITS)
        for (_, ip), count in collections.Counter((second // 60, ip) for second, ip in VISITS).items():
            refused[ip] += max(count - 3, 0)
        top = [{"key": ip, "count": count, "requests": requests[ip]}
               for ip, count in sorted((+refused).items(), key=lambda item: (-item[1], item[0]))]
        limit, = self.summary(log_of(VISITS))["limits"]
        self.assertEqual((limit["top"], limit["keys"], limit["all_keys"]), (top, len(top), len(requests)))
        self.assertEqual((limit["keys_estimated"], limit["top_undercount"]), (False, 0))
        self.assertRegex(self.replay(log_of(VISITS)), rf"{top[0]['count']}  of {top[0]['requests']} +192.0.2.0\n")

    def test_a_shadow_limit_is_reported_and_refuses_nothing(self):
        real = self.summary(log_of(VISITS))
        rules = PER_IP.replace("per: ip", "per: ip, shadow: true")
        shadow = self.summary(log_of(VISITS), rules=rules)
        self.assertEqual((shadow["refused"], shadow["limits"]), (0, [{**real["limits"][0], "shadow": True}]))
        self.assertIn(f"a shadow, would have refused {real['refused']}", self.replay(log_of(VISITS), rules=rules))

    def test_totals_and_blocks_say_whom_too(self):
        rules = policy("all: {fixed_window: 1/h}, ip: {fixed_window: 9/h, per: ip}", "    block: {ip: 10.0.0.0/8}")
        limits = self.summary(log_of([(0, "192.0.2.1"), (1, "192.0.2.2"), (2, "10.0.0.1")]), rules=rules)["limits"]
        self.assertEqual([[key["key"] for key in limit["top"]] for limit in limits],
                         [["192.0.2.2"], [], ["10.0.0.1"]])

    def test_a_log_cannot_try_slots_or_a_breaker(self):
        rules = policy("db: {concurrency: 1}, client: {fixed_window: 3/min, per: ip}",
                       "    breaker: {min_calls: 1}")
        summary = self.summary(log_of(VISITS), rules=rules)
        self.assertEqual(refused_by_limit(summary), refused_by_limit(self.summary(log_of(VISITS))))
        self.assertRegex("\n".join(summary["notes"]), "site/db was not tried.*\nthe breaker of site was not tried")

    def test_it_warns_where_rounded_times_overstate_refusals(self):
        cases = [("token_bucket: 10/s, burst: 2", "61", "second"), ("leaky_bucket: 10/s", "61", "second"),
                 ("token_bucket: 2/s", "120", "minute"), ("token_bucket: 2/s", "61", None),
                 ("leaky_bucket: 10/s", "61.25", None), ("token_bucket: 10/s, burst: 5", "61", None)]
        for terms, time, unit in cases:
            notes = self.summary("time\n" + f"{time}\n" * 5, rules=policy(f"x: {{{terms}}}"))["notes"]
            self.assertEqual(re.findall(r"site/x may refuse far fewer.* of a (\w+)", "".join(notes)),
                             [unit] if unit else [], terms)

    def test_a_client_has_the_same_name_with_routes_as_without(self):
        clients = ["192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "a.example", "a.example"]
        for more in "", "routes: [{path: /**, policy: site}]":
            self.assertEqual(self.keys(log_of((0, client) for client in clients), "ip", more=more),
                             {"192.0.2.1": 2, "2001:db8::": 1, "a.example": 2})

    def test_routes_choose_the_policy_and_say_what_a_log_lacks(self):
        requests = ["POST /login", "POST //a/../%6cogin/", "GET /login", "GET /health", "-", "GET /shop/a?item=1",
                    "GET /shop/b?item=%31", "GET /shop?item=2", "GET /shop"]
        log = "".join(log_line(0, f"2001:db8::{i}", request) for i, request in enumerate(requests))
        summary = self.summary(log, rules=ROUTED)
        self.assertEqual(refused_by_limit(summary), {"client": 1, "item": 1})
        self.assertEqual((summary["requests"], summary["unrouted"], summary["skipped"]), (8, 3, 1))
        self.assertIn('stdin:9: attribute "item" is missing', self.said)
        self.assertRegex(summary["notes"][0], 'rules.yaml:10: .* header "x-user-id", .* "user" were not tried')
        self.assertIn("1 of the refused would have queued", summary["notes"][1])
        self.assertEqual(self.summary(log, "--policy", "login", rules=ROUTED)["refused"], 8)

    def test_a_column_supplies_a_routes_header(self):
        for column in "X-User-Id", "http_x_user_id", "user":
            rows = f"time,url,{column}\n1,/shop?item=1,ann\n2,/shop?item=2,ann\n3,/shop?item=3,bo\n"
            summary = self.summary(rows, rules=ROUTED)
            self.assertEqual((refused_by_limit(summary), summary["notes"]), ({"item": 0, "buyer": 1}, []))

    def test_a_column_supplies_a_routes_priority(self):
        rules = policy("all: {fixed_window: 2/h, reserve: {high: 50%}}",
                       "routes: [{policy: site, priority: header.x-tier}]")
        self.assertEqual(self.summary("time,path,x-tier\n1,/,\n2,/,\n3,/,high\n", rules=rules)["allowed"], 2)
        self.assertIn("priorities were not tried", self.replay(log_line(0), rules=rules))

    def test_a_route_by_host_needs_a_host(self):
        rules = PER_IP + "routes: [{host: a.example, policy: site}]"
        self.replay(log_line(0) * 4, rules=rules, exit_code=65)
        self.assertIn("give --host", self.said)
        self.assertEqual(self.summary(log_line(0) * 4, "--host", "A.example", rules=rules)["refused"], 1)

    def test_a_comparison_counts_the_verdicts_that_change(self):
        other = policy("client: {token_bucket: 1/10s, per: ip}")
        before, after = ([json.loads(line)["allowed"] for line in
                          self.replay(log_of(VISITS), "--decisions", rules=rules).splitlines()]
                         for rules in (PER_IP, other))
        changes = collections.Counter(zip(before, after))
        flags = "--compare", self.write("other.yaml", other)
        compared = self.summary(log_of(VISITS), *flags)["compare"]
        self.assertEqual(compared["allowed"], sum(after))
        for name, verdicts in ("newly_refused", (True, False)), ("newly_allowed", (False, True)):
            self.assertGreater(changes[verdicts], 0)
            self.assertEqual(compared[name]["requests"], changes[verdicts])
            self.assertEqual(sum(key["count"] for key in compared[name]["top"]), changes[verdicts])
        self.assertIn(f"{changes[True, False]} requests newly refused", self.replay(log_of(VISITS), *flags))

    def test_no_control_character_reaches_a_terminal(self):
        nasty = "\x1b[2J\x9b\x7f\u202e\x07".encode() + b"\xff"
        rows = b"time,ip\n" + (b"1," + nasty + b"\n") * 4 + nasty + b",a\n"
        for flags in [], ["--json"], ["--decisions"]:
            shown = self.replay(rows, *flags) + self.said
            self.assertIn("[2J", shown)
            self.assertTrue(shown.replace("\n", "").isprintable(), shown)

    def test_a_report_overwrites_no_input_and_fails_before_the_replay(self):
        self.replay(log_line(0), "--html", "rules.yaml", exit_code=64)
        self.assertEqual((self.folder / "rules.yaml").read_text(), PER_IP)
        self.assertEqual(self.replay(log_line(0), "--html", "absent/report.html", exit_code=74), "")


class Suggestions(ReplayTest):
    def suggest(self, recording, *flags):
        """Checks that the file is valid, and that a replay gives the figures in its comments."""
        rules = self.weir("suggest", "-", *flags, stdin=recording)
        self.weir("check", self.write("suggested.yaml", rules))
        summary = self.summary(recording, rules=rules)
        said = re.findall(r"refused (\d+) of (\d+) requests .*, from (\d+) of (\d+) client.*\n *(\w+):", rules)
        self.assertEqual(said, [(str(limit["refused"]), str(summary["requests"]), str(limit["keys"]),
                                 str(limit["all_keys"]), limit["limit"]) for limit in summary["limits"]])
        return rules, summary

    def test_it_spares_the_usual_clients_and_stops_a_flood(self):
        usual = [(i * 20 + turn, f"10.0.0.{i}") for i in range(200) for turn in range(6)]
        flood = [(second // 9, "192.0.2.1") for second in range(900)]
        rules, summary = self.suggest(log_of(sorted(usual + flood)), "--per", "ip")
        self.assertIn("token_bucket: 2/s, per: ip", rules)
        self.assertGreater(summary["refused"], 800)
        self.assertEqual({key["key"] for limit in summary["limits"] for key in limit["top"]}, {"192.0.2.1"})

    def test_a_capacity_adds_a_total_of_three_quarters(self):
        totals = {"1000/s": "750/s}", "10/min": "7.5/min, burst: 8}", "1/5s": "0.75/5s, burst: 1}"}
        for capacity, total in totals.items():
            rules, summary = self.suggest(log_of(VISITS), "--capacity", capacity)
            self.assertIn("total: {token_bucket: " + total, rules)
        self.assertGreater(refused_by_limit(summary)["total"], 100)

    def test_policies_divide_the_capacity(self):
        rules, _ = self.suggest("time,policy,ip\n1,a,x\n2,a,x\n3,a,x\n4,b,x\n", "--capacity", "400/s")
        self.assertEqual(re.findall(r"total: {token_bucket: (.*)}", rules), ["225/s", "75/s"])

    def test_among_few_clients_the_busiest_is_no_outlier(self):
        for others, refused, said in (2, 0, "too few clients"), (19, 48, "95% of clients stayed within 1 "):
            rules, summary = self.suggest(log_of([(1, f"10.0.0.{i}") for i in range(others)] + [(1, "::1")] * 50))
            self.assertEqual(summary["refused"], refused)
            self.assertIn(said, rules)

    def test_it_warns_of_a_cost_that_could_never_pass(self):
        rules, _ = self.suggest("time,ip,cost\n1,big,500\n" + "".join(f"1,{i},1\n" for i in range(30)))
        self.assertIn("1 of the refused cost more than default/per_second holds", rules)

    def test_it_follows_other_keys_policies_and_proxies(self):
        rules, summary = self.suggest("time,policy,user,k\n1,a,ann,1\n2,b: c,bo,1\n3,a,,1\n", "--per", "user,k")
        self.assertEqual((summary["skipped"], rules.count("if_missing: skip")), (0, 1))
        log = "".join(log_line(second, "10.0.0.1", tail=f' "-" "-" "{ip}"') for second, ip in VISITS)
        self.assertEqual(self.suggest(log, "--trusted-proxies", "10.0.0.0/8")[1], self.suggest(log_of(VISITS))[1])

    def test_it_proposes_nothing_from_nothing(self):
        cases = [("", [], 65, "no request has ip"), (log_line(0), ["--per", "user"], 65, "no request has user"),
                 (log_line(0), ["--per", "cost"], 64, "own words"), (log_line(0), ["--capacity", "9"], 64, "10/s"),
                 (log_line(0), ["--capacity", "0/s"], 64, "above 0")]
        for recording, flags, exit_code, cause in cases:
            self.assertEqual(self.weir("suggest", "-", *flags, stdin=recording, exit_code=exit_code), "")
            self.assertIn(cause, self.said)
