"""weir explain, and /v1/explain."""
import datetime
import json
import os
import subprocess

from harness import PATIENCE, WEIR, ServerTest, request, until
from redis_harness import RedisTest

IN_THREE_DAYS = f"{datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days=3):%a} 09:00-10:00"
RULES = f"""
policies:
  shop:
    limits:
      buyer:
        token_bucket: 2/h
        per: user
        overrides:
          - {{when: {{plan: hunter2}}, token_bucket: 50/s}}
          - {{during: "{IN_THREE_DAYS}", token_bucket: 60/s}}
          - {{sample: 0.0001%, name: trial, token_bucket: 70/s}}
          - {{when: {{plan: gold}}, name: gold, token_bucket: 9/h}}
          - {{when: {{plan: "g*"}}, token_bucket: 80/s}}
      item: {{sliding_window: 5/h, per: item, if_missing: skip}}
      writes: {{token_bucket: 1/h, when: {{verb: write}}}}
      total: {{token_bucket: 1000/365d, prefetch: true}}
      self: {{fixed_window: 400/365d, scope: node}}
    block: {{user: mallory}}
  by_ip: {{limits: {{client: {{token_bucket: 3/h, per: ip}}}}}}
trusted_proxies: [10.0.0.1]
routes:
  - {{path: /health, policy: none}}
  - {{path: /sale/**, host: staff.example, policy: none}}
  - {{path: /sale/**, method: POST, policy: shop, attrs: {{user: header.x-user, item: query.item, plan: cookie.plan,
                                                         verb: method}}}}
  - {{path: /**, policy: by_ip}}
"""


class Explaining:
    def run_explain(self, *words):
        env = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
        if hasattr(self, "server"):
            env["WEIR_SERVER"] = f"127.0.0.1:{self.server.port()}"
        return subprocess.run([WEIR, "explain", *words], env=env, cwd=self.folder, capture_output=True,
                              text=True, timeout=PATIENCE)

    def text(self, *words):
        done = self.run_explain(*words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def report(self, *words):
        report = json.loads(self.text("--json", *words))
        return report | {"limits": {limit["name"]: limit for limit in report.get("limits", [])}}


class WithAServer(Explaining, ServerTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve(rules=RULES)

    def test_it_tells_the_state_now_and_charges_nothing(self):
        self.admitted(self.server, 1, "/v1/acquire/shop?user=a")
        for _ in range(2):
            report = self.report("shop", "user=a")
            self.assertEqual((report["state"], report["verdict"]["allowed"]), ("server", True))
            self.assertEqual(report["limits"]["buyer"]["key"], {"user": "a"})
            self.assertEqual(report["limits"]["buyer"]["standing"]["remaining"], 1)
        text = self.text("shop", "user=a", "--cost", "2")
        self.assertRegex(text, r'Verdict +refused by "buyer" \(rate\), retry in \d+min')
        self.assertRegex(text, r"token_bucket: 2/h\n(.*\n)+.*1 of 2 left")
        self.assertIn('"block" matches user="mallory"', self.text("shop", "user=mallory"))
        self.assertIn("the request lacks user, which is an error", self.text("shop"))

    def test_it_says_why_the_others_do_not_apply(self):
        words = "shop", "user=a", "plan=gold", "verb=read"
        limits = self.report(*words)["limits"]
        self.assertEqual((limits["buyer"]["variant"], limits["buyer"]["algorithm"]), ("gold", "token_bucket: 9/h"))
        self.assertEqual([override.get("why") for override in limits["buyer"]["overrides"]],
                         ['its "when" does not match plan="gold"', f'it is only during "{IN_THREE_DAYS}"',
                          "this key is not in its sample", None, "an earlier one wins"])
        self.assertEqual(limits["item"]["why"], "the request lacks item, and if_missing is skip")
        self.assertEqual(limits["writes"]["why"], 'its "when" does not match verb="read"')
        self.assertNotIn("hunter2", self.text(*words) + self.text("--json", *words))

    def test_an_http_request_goes_through_the_routes(self):
        report = self.report("--url", "https://shop.example/Sale/%31?item=7#top", "--method", "post",
                             "--header", "X-User: a, b", "--header", "Cookie: x=1; plan=gold")
        self.assertEqual([route["use"] for route in report["routes"]],
                         ["other_path", "other_host", "applies", "outranked"])
        self.assertEqual(report["attrs"], {"user": "a, b", "item": "7", "plan": "gold", "verb": "POST"})
        self.assertIn('the header "x-user" is missing', self.text("--url", "http://h/sale/1", "--method", "POST"))
        self.assertRegex(self.text("--url", "/health"), r"(?s)Route +\S*rules.yaml:\d+\n.*allowed, since no policy")

        for peer, client in ("10.0.0.1", "192.0.2.9"), ("10.0.0.2", "10.0.0.2"):
            report = self.report("--url", "h/sale/1", "--client", peer, "--header", "X-Forwarded-For: 192.0.2.9")
            self.assertEqual((report["routes"][2]["use"], report["attrs"]), ("other_method", {"ip": client}))

    def test_it_follows_a_reload(self):
        self.write("rules.yaml", RULES.replace("/health", "/ping"))
        until(lambda: "policy" not in self.report("--url", "/ping", "--client", "::1"))

    def test_odd_text_stays_text(self):
        self.assertIn(r'user="a\x1b[2J\x0ab"', self.text("shop", "user=a\x1b[2J\nb"))
        self.assertEqual(self.server.call("/v1/explain/shop?user=%FF&%FE=1").json["attrs"],
                         {"user": "\ufffd", "\ufffd": "1"})

    def test_mistakes(self):
        for words, code, cause in [
            ([], 64, "name a POLICY"), (["rules.yaml"], 64, "name a POLICY"),
            (["shp"], 64, 'did you mean "shop"'), (["rules.yaml", "shp"], 64, 'did you mean "shop"'),
            (["shop", "user"], 64, "is not an attribute"), (["gone.yaml", "shop"], 78, "gone.yaml"),
            (["--url", "/x"], 64, "give the client"), (["--url", "/sale/1"], 64, "give a whole URL"),
            (["--url", "/x", "--client", "me"], 64, "not an IP address"),
            (["--url", "/x", "--header", "hunter2"], 64, "Name: value"),
            (["--url", "/x", "user=a"], 64, "the route gives"), (["shop", "--client", "::1"], 64, "go with --url"),
            (["rules.yaml", "shop", "--server", "127.0.0.1:1"], 64, "not both"),
        ]:
            done = self.run_explain(*words)
            self.assertEqual((done.returncode, done.stdout), (code, ""), (words, done.stderr))
            self.assertIn(cause, done.stderr)
            self.assertNotIn("hunter2", done.stderr)
        self.assert_problem(self.server.call("/v1/explain?uri=/"), 400, 'did you mean "url"')
        self.assertEqual(self.server.call("/v1/explain/shop", method="GET").status, 405)

    def test_a_file_with_a_memory_store_has_empty_counts(self):
        self.admitted(self.server, 2, "/v1/acquire/shop?user=a")
        self.assertRegex(self.text("rules.yaml", "shop", "user=a"), r"(?s)allowed\nCounts +empty, .*2 of 2 left")
        self.assertEqual(self.report("--rules", "rules.yaml", "--url", "/", "--client", "::1")["state"], "empty")

    def test_completions_know_it(self):
        for shell in "bash", "zsh", "fish":
            script = subprocess.check_output([WEIR, "completions", shell], text=True)
            self.assertRegex(script, "(?s)explain.*header")


class WithRedis(Explaining, RedisTest):
    def test_a_file_reads_its_redis_and_writes_nothing(self):
        node = self.serve(rules=RULES)
        self.admitted(node, 2, "/v1/acquire/shop?user=a&item=1")
        node.stop()
        before = self.redis.info("rdb_changes_since_last_save")
        report = self.report("rules.yaml", "shop", "user=a", "item=1", "verb=write")
        self.assertEqual((report["state"], report["verdict"]["limit"]), ("redis", "buyer"))
        self.assertEqual(report["limits"]["item"]["standing"]["remaining"], 3)
        self.assertIn("each node counts this itself", self.text("rules.yaml", "shop", "user=b"))
        self.assertEqual(self.redis.info("rdb_changes_since_last_save"), before)

        self.redis.kill()
        self.assertEqual(self.run_explain("rules.yaml", "shop", "user=a").returncode, 69)

    def test_the_server_goes_on_while_an_explanation_waits_for_redis(self):
        server = self.serve("--threads", "1", rules=RULES)
        self.redis.freeze()
        asker = server.connect().send(request("/v1/explain/shop?user=a") + request("/healthz", method="GET"))
        server.connect().send(request("/v1/explain/shop?user=gone")).close()
        for _ in range(20):
            self.assertEqual(server.call("/healthz", method="GET").status, 200)
        self.redis.thaw()
        self.assertNotIn("degraded", asker.reply().json["verdict"])
        self.assertEqual(asker.reply().status, 200)
