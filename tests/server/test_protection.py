"""Breakers and shadow limits, as each front end shows them."""
import subprocess

import redis

from harness import PATIENCE, WEIR, ServerTest, request

RULES = """
policies:
  pay: {breaker: {min_calls: 2, window: 1h, failure_rate: 100%, slow_call: 1h, open_for: 1h}}
  trial:
    limits:
      real: {token_bucket: 100/h}
      'a "b"': {token_bucket: 1/h, shadow: true}
      user: {token_bucket: 1/h, per: user, shadow: true}
  slot: {limits: {db: {concurrency: 1, lease: 1h, shadow: true}}}
routes:
  - {path: /pay, policy: pay}
  - {path: /trial, policy: trial, attrs: {user: header.user}}
  - {path: /slot, policy: slot}
"""


class Protection(ServerTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve("--resp", "0", rules=RULES)

    def weir(self, command, *words):
        return subprocess.run([WEIR, command, "--server", f"http://127.0.0.1:{self.server.port()}", *words],
                              capture_output=True, text=True, timeout=PATIENCE)

    def auth(self, uri):
        question = request("/v1/auth", method="GET", headers=[f"X-Forwarded-Uri: {uri}"])
        return self.server.connect().send(question).reply()

    def test_an_open_breaker_over_http(self):
        for _ in range(2):
            ticket = self.server.call("/v1/acquire/pay").json["ticket"]
            self.assertEqual(self.server.call(f"/v1/release?ticket={ticket}&outcome=failed").json, {"ok": True})
        for target in ("/v1/acquire/pay", "/v1/acquire/pay?wait=2h", "/v1/peek/pay"):
            reply = self.server.call(target)
            self.assertEqual((reply.status, reply.json["reason"]), (503, "breaker_open"))
            self.assertIn(reply.json["retry_after_ms"], range(3_000_000, 3_600_001))
            self.assertEqual(int(reply.headers["Retry-After"]), -(-reply.json["retry_after_ms"] // 1000))

    def test_slow_calls_over_the_redis_protocol(self):
        client = redis.Redis("127.0.0.1", self.server.port("resp"), decode_responses=True, socket_timeout=PATIENCE)
        self.addCleanup(client.connection_pool.disconnect)
        for _ in range(2):
            ticket = client.execute_command("WEIR.ACQUIRE", "pay", "ATTRS", "latency", "an attribute")[6]
            self.assertEqual(client.execute_command("WEIR.RELEASE", ticket, "LATENCY", 3_600_000), 1)
        allowed, _, retry_after_ms, _, _, reason, _ = client.execute_command("WEIR.ACQUIRE", "pay")
        self.assertEqual((allowed, reason), (0, "breaker_open"))
        self.assertIn(retry_after_ms, range(3_000_000, 3_600_001))

    def test_commands_that_fail_open_it(self):
        self.assertEqual([self.weir("run", "pay", "--", "false").returncode for _ in range(2)], [1, 1])
        for refused in (self.weir("run", "pay", "--", "true"), self.weir("acquire", "pay")):
            self.assertEqual(refused.returncode, 75)
            self.assertRegex(refused.stderr, r"\(breaker_open\); try again in")

    def test_a_script_reports_its_own_latency(self):
        for _ in range(2):
            ticket = self.weir("acquire", "pay").stdout.strip()
            self.assertEqual(self.weir("release", ticket, "--latency", "1h").returncode, 0)
        self.assertEqual(self.weir("acquire", "pay").returncode, 75)

    def test_answers_name_the_shadows_that_would_have_refused(self):
        answers = [self.server.call("/v1/acquire/trial" + query).json for query in ("?user=a", "?user=a", "")]
        self.assertEqual([(answer["allowed"], answer.get("shadow")) for answer in answers],
                         [(True, None), (True, ['a "b"', "user"]), (True, ['a "b"'])])

    def test_forward_auth_takes_shadows_but_no_breaker(self):
        self.assertEqual([self.auth(uri).status for uri in ("/trial", "/trial", "/slot", "/slot")], [200] * 4)
        self.assertNotIn("shadow", self.server.call("/v1/peek/slot").json, "the proxy's slot was kept")
        refused = self.auth("/pay")
        self.assertEqual(refused.status, 500)
        self.assertIn(b"breaker needs a release", refused.body)
