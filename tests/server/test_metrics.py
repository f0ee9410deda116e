"""/metrics, the files in packaging/monitoring, and the log."""
import json
import re
import subprocess
from collections import namedtuple
from pathlib import Path

from harness import PATIENCE, ServerTest, request, until
from redis_harness import RedisTest

ROOT = Path(__file__).resolve().parents[2]
MONITORING = ROOT / "packaging/monitoring"
ODD = 'a "b" \\ é{}'

RULES = f"""
policies:
  shop:
    limits:
      buyer: {{token_bucket: 2/h, per: user, overrides: [{{when: {{plan: gold}}, name: gold, token_bucket: 9/h}}]}}
      trial: {{token_bucket: 1/h, shadow: true}}
    block: {{user: mallory}}
  slot: {{limits: {{db: {{concurrency: 1, lease: 1h, per: user}}}}}}
  strict: {{limits: {{db: {{concurrency: 5, lease: 1h}}}}, on_store_failure: deny}}
  guarded:
    limits: {{pool: {{concurrency: 7, adaptive: {{floor: 2}}}}}}
    breaker: {{min_calls: 1, open_for: 1h}}
  '{ODD}': {{limits: {{'{ODD}': {{token_bucket: 1/h}}}}}}
"""

ENVOY = """
domain: d
descriptors:
  - {key: a, rate_limit: {name: two, unit: year, requests_per_unit: 2}}
  - {key: b, descriptors: [{key: c, value: x, rate_limit: {unit: year, requests_per_unit: 1}}]}
  - {key: s, shadow_mode: true, rate_limit: {unit: year, requests_per_unit: 1}}
"""

Sample = namedtuple("Sample", "name labels value")


def promtool(*words, stdin=""):
    done = subprocess.run(["promtool", *words], input=stdin, capture_output=True, text=True, timeout=4 * PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr


class Scrape:
    def __init__(self, server):
        self.text = server.call("/metrics", method="GET", listener="admin").body.decode()
        self.samples = [Sample(name, {label: json.loads(text) for label, text in
                                      re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)}, float(value))
                        for name, labels, value in re.findall(r"^(\w+)(\S.*)? (\S+)$", self.text, re.MULTILINE)]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels, or None if there are none."""
        values = [one.value for one in self.samples
                  if one.name == "weir_" + name and labels.items() <= one.labels.items()]
        return sum(values) if values else None


class Counting:
    """What holds for any store."""

    def test_each_request_counts_once_under_its_answer(self):
        server = self.serve(rules=RULES)
        for query in ["user=alice"] * 5 + ["user=bob&plan=gold", "user=mallory"]:
            server.call("/v1/acquire/shop?" + query)
        server.call("/v1/peek/shop?user=alice")
        server.call("/v1/explain/shop?user=alice")
        server.call("/v1/batch", [{"policy": ODD}] * 3)
        seen = Scrape(server)
        self.assertEqual(seen("decisions_total", policy="shop"), 7)
        self.assertEqual(seen("decisions_total", policy="shop", result="allowed"), 3)
        self.assertEqual(seen("decisions_total", result="refused", limit="buyer", reason="rate"), 3)
        self.assertEqual(seen("decisions_total", result="refused", limit="", reason="blocked"), 1)
        self.assertEqual(seen("decisions_total", policy=ODD, limit=ODD), 2)
        self.assertEqual(seen("decisions_total", policy="slot", reason="busy"), 0)
        self.assertEqual(seen("variant_decisions_total", variant="gold", result="allowed"), 1)
        self.assertEqual(seen("variant_decisions_total", variant="default", result="refused"), 3)
        self.assertGreaterEqual(seen("shadow_refusals_total", limit="trial"), 2)
        self.assertNotRegex(seen.text, "alice|bob|mallory")

    def test_slots_and_waiters(self):
        server = self.serve(rules=RULES)
        targets = "slot?user=a", "slot?user=b", "strict"
        tickets = [server.call("/v1/acquire/" + target).json["ticket"] for target in targets]
        waiter = server.connect().send(request("/v1/acquire/slot?user=a&wait=1h"))
        until(lambda: Scrape(server)("policy_waiters", policy="slot") == 1)
        self.assertEqual([Scrape(server)("slots_in_use", policy=name) for name in ("slot", "strict")], [2, 1])

        for ticket in tickets:
            server.call("/v1/release?ticket=" + ticket)
        self.assertEqual(waiter.reply().status, 200)
        server.await_metric("waiters", 0)
        seen = Scrape(server)
        self.assertEqual([seen("slots_in_use", policy=name) for name in ("slot", "strict")], [1, 0])
        self.assertEqual(seen("wait_seconds_count", policy="slot"), 1)
        self.assertGreater(seen("wait_seconds_sum"), 0)
        self.assertEqual(seen("decisions_total", policy="slot"), 3)

        self.assertEqual(server.call("/v1/acquire/strict?hold=20ms").status, 200)
        until(lambda: Scrape(server)("slots_in_use", policy="strict") == 0)

    def test_calls_that_bring_their_limits(self):
        server = self.serve("--resp", "0", "--envoy-config", self.write("envoy.yaml", ENVOY))
        client = server.connect("resp")
        client.send(b"CL.THROTTLE alice 1 1 3600\r\n" * 3 + b"CL.THROTTLE alice 1 1 3600 0\r\nPING\r\n")
        until(lambda: client.stream.readline() == b"+PONG\r\n")

        def ask(*paths, domain="d"):
            descriptors = [{"entries": [{"key": key, "value": "x"} for key in path]} for path in paths]
            server.call("/json", {"domain": domain, "descriptors": descriptors})
        for paths in [("a", "s")] * 3 + [("bc",)] * 3 + [("z",)]:
            ask(*paths)
        ask("a", domain="alice")

        seen = Scrape(server)
        self.assertEqual([seen("decisions_total", policy="CL.THROTTLE", reason=why) for why in ("", "rate")],
                         [2, 1])
        self.assertEqual([seen("decisions_total", policy="d", limit=name) for name in ("", "two", "b.c_x")],
                         [4, 1, 2])
        self.assertEqual(seen("shadow_refusals_total", policy="d", limit="s"), 2)
        self.assertEqual(seen("decisions_total", policy="(unknown domain)"), 1)
        self.assertNotIn("alice", seen.text)


class OnMemory(Counting, ServerTest):
    def test_slots_outlast_a_restart(self):
        server = self.serve(rules=RULES)
        ticket = [server.call("/v1/acquire/slot?user=" + user) for user in "abc"][0].json["ticket"]
        server.stop()
        server = self.serve()
        self.assertEqual(Scrape(server)("slots_in_use", policy="slot"), 3)
        server.call("/v1/release?ticket=" + ticket)
        self.assertEqual(Scrape(server)("slots_in_use", policy="slot"), 2)

    def test_breakers_and_adaptive_limits(self):
        server = self.serve(rules=RULES)
        seen = Scrape(server)
        self.assertEqual((seen("breaker_state", state="closed"), seen("adaptive_limit", limit="pool")), (1, 7))
        server.call("/v1/release?outcome=failed&ticket=" + server.call("/v1/acquire/guarded").json["ticket"])
        seen = Scrape(server)
        self.assertEqual([seen("breaker_state", state=state) for state in ("closed", "open")], [0, 1])
        self.assertEqual(seen("breaker_openings_total", policy="guarded"), 1)

    def test_counting_can_be_turned_off(self):
        server = self.serve("--counting", "off")
        self.assertEqual(self.admitted(server, 11), 10)
        self.assertEqual(Scrape(server)("decisions_total"), 0)
        self.assertEqual(server.metric("store_keys"), 1)


class OnRedis(Counting, RedisTest):
    def test_a_node_counts_the_slots_that_it_granted(self):
        first, second = self.serve_nodes(RULES, 2)
        ticket = [node.call("/v1/acquire/strict") for node in (first, first, second)][0].json["ticket"]
        self.assertEqual([Scrape(node)("slots_in_use", policy="strict") for node in (first, second)], [2, 1])
        until(lambda: len(self.redis("PUBSUB", "CHANNELS")) == 2)
        second.call("/v1/release?ticket=" + ticket)
        until(lambda: Scrape(first)("slots_in_use", policy="strict") == 1)

    def test_a_slot_released_in_an_outage_is_free_afterwards(self):
        server = self.serve(rules=RULES)
        ticket = server.call("/v1/acquire/strict").json["ticket"]
        self.redis("SAVE")
        self.redis.kill()
        server.await_metric("redis_connected", 0)
        self.assertTrue(server.call("/v1/release?ticket=" + ticket).json["ok"])
        self.assertEqual(Scrape(server)("slots_in_use", policy="strict"), 0)
        self.redis.start()
        until(lambda: server.call("/v1/peek/strict").json.get("remaining") == 5)

    def test_latency_and_time_without_redis(self):
        server = self.serve()
        self.admitted(server, 3)
        seen = Scrape(server)
        self.assertGreaterEqual(seen("redis_latency_seconds_count"), 3)
        self.assertEqual(seen("degraded_seconds_total"), 0)
        self.redis.kill()
        until(lambda: Scrape(server)("degraded_seconds_total") > 0.05)
        self.redis.start()
        self.await_recovery([server], "/v1/peek/plenty")
        self.assertEqual(len({Scrape(server)("degraded_seconds_total") for _ in range(3)}), 1)


class Prometheus(RedisTest):
    def test_the_alert_rules(self):
        promtool("check", "rules", MONITORING / "alerts.yaml")
        promtool("test", "rules", MONITORING / "alerts_test.yaml")

    def test_a_scrape_has_all_that_the_rules_the_dashboard_and_the_manual_name(self):
        server = self.serve(rules=RULES)
        server.call("/v1/acquire/slot?user=a")
        server.connect().send(request("/v1/acquire/slot?user=a&wait=1h"))
        until(lambda: Scrape(server)("policy_waiters") == 1)
        seen = Scrape(server)
        promtool("check", "metrics", stdin=seen.text)

        panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
        queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels
                   for target in panel.get("targets", [])]
        rules = [{"record": f"panel:query{turn}", "expr": query} for turn, query in enumerate(queries)]
        groups = json.dumps({"groups": [{"name": "panels", "rules": rules}]})
        promtool("check", "rules", self.write("queries.json", groups))

        def names_in(path):
            return set(re.findall(r"\b(?:weir|process)_\w+", path.read_text()))
        families = set(re.findall(r"^# TYPE (\w+)", seen.text, re.MULTILINE))
        self.assertEqual(names_in(ROOT / "docs/monitoring.md"), families)
        for name in "alerts.yaml", "grafana.json":
            self.assertEqual(names_in(MONITORING / name) - {one.name for one in seen.samples}, set())


class Log(ServerTest):
    def test_a_flood_is_one_line_and_a_count(self):
        server = self.serve()
        for _ in range(50):
            server.call("/v1/auth", method="GET")
        server.stop()
        self.assertEqual(server.log.count("event=auth_no_uri"), 1)
        self.assertRegex(server.log, 'event=left_out of=auth_no_uri lines=49 last="/v1/auth: the proxy sent no')

    def test_json(self):
        name = 'a "b"\n\x1b[31m\x9b\u2028'
        server = self.launch("--log-format", "json", "--state", name)
        server.logged("admin listening")
        server.stop()
        lines = [json.loads(line) for line in server.log.splitlines()]
        self.assertEqual({tuple(line)[:3] for line in lines}, {("time", "level", "message")})
        self.assertTrue(any(line["message"].endswith(name) for line in lines), lines)

        self.write("rules.yaml", "policies: {}")
        line = json.loads(self.assert_will_not_start(["--log-format", "json"], 78, "rules.yaml:1"))
        self.assertEqual(line["level"], "error")

    def test_text_stays_on_its_line(self):
        server = self.serve("--state", 'a"b\nerror: \x1b[31m\x9b')
        self.assertIn(r'a"b\u000aerror: \u001b[31m\u009b' + "\n", server.log)
