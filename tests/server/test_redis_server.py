"""What is particular to a server on Redis: starting, secrets, and connections while Redis is being asked."""
import signal
import socket
import struct
import subprocess

from harness import PATIENCE, RULES, WEIR, ServerTest, request, until
from redis_harness import RedisTest
from redis_servers import Redis, reserve_port

PLENTY = request("/v1/acquire/plenty")


class Starting(ServerTest):
    def check(self, rules):
        self.write("rules.yaml", rules + RULES)
        return subprocess.run([WEIR, "check", "rules.yaml"], cwd=self.folder, capture_output=True, text=True,
                              timeout=PATIENCE)

    def test_check_blames_the_line_and_does_not_connect(self):
        nobody = f"127.0.0.1:{reserve_port(self.addCleanup)}"
        self.assertEqual(self.check(f"store: redis://:hunter2@{nobody}").returncode, 0)
        for rules, line in [(f"\nstore: sql://:hunter2@{nobody}", 2), ("store: redis://:hunter2@127.0.0.1:x", 1),
                            (f"store: redis+sentinel://:hunter2@{nobody}", 1),
                            (f"store: redis://:hunter2@{nobody}\n\nredis: {{prefix: 'a b'}}", 3)]:
            result = self.check(rules)
            self.assertEqual(result.returncode, 78, rules)
            self.assertIn(f"rules.yaml:{line}: ", result.stderr)
            self.assertNotIn("hunter2", result.stderr)

    def test_what_is_wrong_at_the_start_is_an_error_that_keeps_secrets(self):
        redis = Redis(self.addCleanup, password="hunter2")
        good = f"redis://:hunter2@{redis.address}"
        for flags, exit_code, cause in [
            (["--store", f"redis://:hunter22@{redis.address}"], 69, "refuses the user name or password"),
            (["--store", redis.url], 69, "needs a password"),
            (["--store", f"redis://:hunter2@127.0.0.1:{reserve_port(self.addCleanup)}"], 69, "refused"),
            (["--store", good.replace("redis:", "redis+cluster:")], 69, "luster"),
            (["--store", good + "/x"], 78, "--store: "),
            (["--store", good.removeprefix("redis://")], 78, "--store: "),
            (["--store", good, "--state", "usage"], 64, "no state file"),
            (["--store", good, "--weight", "0"], 64, "--weight"),
            (["--store", good, "--weight", "1000001"], 64, "--weight"),
            (["--stor", good], 64, "not expected"),
        ]:
            with self.subTest(flags=flags):
                self.assertNotIn("hunter2", self.assert_will_not_start(flags, exit_code, cause))

    def test_a_whole_life_logs_no_secret_and_leaves_no_state_file(self):
        redis = Redis(self.addCleanup, password="hunter2")
        rules = "store: redis://:${PASSWORD}@" + redis.address + "\nredis: {timeout: 20s}" + RULES
        server = self.serve(rules=rules, env={"PASSWORD": "hunter2"})
        self.assertEqual(self.admitted(server, 11), 10)
        self.write("rules.yaml", rules.replace("${PASSWORD}", "hunter2b").replace("20s", "21s"))
        server.logged('warning: the change to "store" takes effect only after a restart')
        server.logged('warning: the change to "redis" takes effect only after a restart')
        self.write("rules.yaml", rules.replace(redis.address, "127.0.0.1:x"))
        server.logged("reload failed.*rules.yaml:1: ")
        redis.kill()
        answer = server.call("/v1/reset/hourly?user=a")
        redis.start()
        server.await_metric("redis_connected", 1)
        server.stop()
        self.assertNotIn("hunter2", server.log + answer.body.decode())
        self.assertFalse((self.folder / "state").exists())

    def test_the_flag_and_its_variable_override_the_rules(self):
        redis = Redis(self.addCleanup)
        rules = f"store: redis://127.0.0.1:{reserve_port(self.addCleanup)}\nredis: {{timeout: 20s}}" + RULES
        self.assertEqual(self.admitted(self.serve(rules=rules, env={"WEIR_STORE": redis.url}), 4), 4)
        self.assertEqual(self.admitted(self.serve("--store", redis.url, "--state", "none"), 11), 6)
        self.assertEqual(self.admitted(self.serve("--store", "memory"), 11), 10)


class InFlight(RedisTest):
    """Redis is frozen, so that answers stay on their way for as long as a test needs."""

    def setUp(self):
        super().setUp()
        self.server = self.serve("--threads", "1")
        self.addCleanup(self.redis.thaw)

    def send_while_frozen(self, data):
        client = self.server.connect()
        client.call("/healthz", method="GET")
        self.redis.freeze()
        client.send(data)
        self.let_it_read()
        return client

    def let_it_read(self):
        """Its one thread answers others meanwhile, so it is not blocked."""
        for _ in range(3):
            self.assertEqual(self.server.call("/readyz", method="GET").status, 200)

    def test_a_pipeline_and_a_batch_share_script_calls(self):
        client = self.server.connect()
        before = self.server.metric("redis_calls_total")
        client.send(PLENTY * 1000)
        self.assertEqual([client.reply().json["remaining"] for _ in range(1000)], [*range(999999, 998999, -1)])
        answers = client.call("/v1/batch", [{"policy": "hourly", "attrs": {"user": i}} for i in range(1000)]).json
        self.assertEqual({answer["remaining"] for answer in answers}, {9})
        self.assertLess(self.server.metric("redis_calls_total") - before, 200)

    def test_a_large_batch_goes_to_redis_a_part_at_a_time(self):
        items = [{"policy": "nope" if i % 499 == 1 else "plenty"} for i in range(2000)]
        client = self.send_while_frozen(request("/v1/batch", items))
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        self.let_it_read()
        self.redis.thaw()
        left = self.server.call("/v1/peek/plenty").json["remaining"]
        self.assertGreaterEqual(left, 1000000 - 500)

        counts = iter(range(left - 1, 0, -1))
        self.assertEqual([answer.get("remaining") for answer in self.server.call("/v1/batch", items).json],
                         [next(counts) if item["policy"] == "plenty" else None for item in items])

    def test_a_pipeline_keeps_its_order_through_other_calls_and_errors(self):
        def call(op, more=""):
            return request(f"/v1/{op}/hourly?user=a{more}")

        client = self.send_while_frozen(
            call("acquire") + call("peek") + call("acquire", "&cost=0") + call("acquire") + call("reset")
            + call("acquire") + request("/healthz", method="HEAD") + call("charge", "&cost=3") + call("acquire")
            + request("/v1/batch", [{"policy": "hourly", "attrs": {"user": "a"}}]) + call("acquire", "&wait=1s")
            + call("acquire") + b"nonsense\r\n\r\n")
        self.redis.thaw()
        answers = [client.reply().json for _ in range(6)]
        self.assertEqual(client.reply(has_body=False).status, 200)
        answers += [client.reply().json, client.reply().json, *client.reply().json]
        answers += [client.reply().json for _ in range(3)]
        self.assertEqual([each.get("remaining", each.get("status", "ok")) for each in answers],
                         [9, 9, 400, 8, "ok", 9, "ok", 5, 4, 3, 2, 400])
        self.assertTrue(client.ended())

    def test_100_continue_waits_its_turn(self):
        head, body = request("/v1/acquire/plenty", {"cost": 5}, headers=["Expect: 100-continue"]).split(b"\r\n\r\n")
        client = self.send_while_frozen(PLENTY + head + b"\r\n\r\n")
        self.redis.thaw()
        self.assertEqual([client.reply().status for _ in range(2)], [200, 100])
        self.assertEqual(client.send(body).reply().json["remaining"], 999994)

    def test_a_client_that_stops_sending_is_answered_and_keeps_its_ticket(self):
        client = self.send_while_frozen(PLENTY + b"POST /v1/acquire/slot?wait=1s HTTP/1.0\r\n\r\n")
        client.socket.shutdown(socket.SHUT_WR)
        self.let_it_read()
        self.redis.thaw()
        self.assertEqual(client.reply().status, 200)
        ticket = client.reply().json["ticket"]
        self.assertTrue(client.ended())
        client.close()
        self.server.stop()
        self.assertEqual(self.serve().call(f"/v1/release?ticket={ticket}").json, {"ok": True})

    def test_a_ticket_whose_client_has_gone_is_released(self):
        for data in request("/v1/acquire/slot"), request("/v1/batch", [{"policy": "slot"}]):
            for resets in False, True:
                client = self.send_while_frozen(data)
                client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
                client.close()
                self.let_it_read()
                self.redis.thaw()
                ticket = self.server.call("/v1/acquire/slot?wait=20s").json["ticket"]
                self.server.call(f"/v1/release?ticket={ticket}")

    def test_shutdown_answers_what_is_on_its_way(self):
        client = self.send_while_frozen(PLENTY * 3 + request("/v1/reset/plenty"))
        idle = self.server.connect()
        idle.call("/healthz", method="GET")
        self.server.process.send_signal(signal.SIGTERM)
        self.assertTrue(idle.ended())
        self.redis.thaw()
        self.assertEqual([client.reply().json["remaining"] for _ in range(3)], [999999, 999998, 999997])
        self.assert_problem(client.reply(), 503, "shutting down")


class Away(RedisTest):
    def test_answers_metrics_and_log_say_that_redis_is_away(self):
        server = self.serve(rules="""policies:
          local: {limits: {a: {token_bucket: 2/365d}}}
          allow: {limits: {a: {token_bucket: 2/365d}}, on_store_failure: allow}
          deny: {limits: {a: {token_bucket: 2/365d}}, on_store_failure: deny}
          own: {limits: {a: {token_bucket: 2/365d, scope: node}}, on_store_failure: deny}""")
        self.assertEqual(server.metric("redis_connected"), 1)
        self.redis.kill()
        for policy, statuses in ("local", [200, 200, 429]), ("allow", [200] * 3), ("deny", [503] * 3):
            replies = [server.call(f"/v1/acquire/{policy}") for _ in range(3)]
            self.assertEqual([(each.status, each.json["degraded"]) for each in replies],
                             [(status, True) for status in statuses])
        self.assertEqual((replies[0].json["reason"], replies[0].headers["Retry-After"]), ("store_down", "1"))
        self.assertEqual(server.metric("degraded_answers_total"), 9)
        self.assertNotIn("degraded", server.call("/v1/acquire/own").json)
        self.assertEqual(server.call("/v1/charge/local").json, {"ok": True, "degraded": True})
        reset = server.call("/v1/reset/local")
        self.assert_problem(reset, 503, "")
        self.assertEqual(reset.headers["Retry-After"], "1")
        self.assertEqual(server.call("/readyz", method="GET").status, 200)
        server.await_metric("redis_connected", 0)
        server.logged("warning: .*Redis")

        self.redis.start()
        until(lambda: server.call("/v1/acquire/deny").json == {
            "allowed": True, "limit": "a", "remaining": 1, "reset_after_ms": 365 * 86400_000 // 2})
        server.logged("(?s)warning: .*info: .*Redis")
