"""The operations, their answers and their errors."""
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness import PATIENCE, RULES, ServerTest


class Api(ServerTest):
    def test_curl_turns_from_200_to_429(self):
        url = f"http://127.0.0.1:{self.serve().port()}/v1/acquire/hourly?user=42"
        command = ["curl", "-q", "--noproxy", "*", "-s", "-X", "POST", "-w", "%{stderr}%{http_code} ", *[url] * 11]
        codes = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE).stderr
        self.assertEqual(codes.split(), ["200"] * 10 + ["429"])

    def test_answers_and_headers(self):
        server = self.serve()
        granted = server.call("/v1/acquire/hourly?user=a&cost=10")
        self.assertEqual(granted.json,
                         {"allowed": True, "limit": "user", "remaining": 0, "reset_after_ms": 3600000})
        self.assertEqual(granted.headers["Content-Type"], "application/json")
        self.assertEqual(granted.headers["RateLimit"], '"user";r=0;t=3600')
        self.assertEqual(granted.headers["RateLimit-Policy"], '"user";q=10;w=3600')
        self.assertNotIn("Retry-After", granted.headers)

        refused = server.call("/v1/acquire/hourly?user=a")
        seconds = -(-refused.json["retry_after_ms"] // 1000)
        self.assertEqual((refused.status, refused.json["reason"]), (429, "rate"))
        self.assertEqual(refused.headers["Retry-After"], str(seconds))
        self.assertEqual(refused.headers["RateLimit"], f'"user";r=0;t={seconds}')

        never = server.call("/v1/acquire/hourly?user=b&cost=11")
        self.assertEqual((never.status, never.json["reason"]), (429, "never"))
        self.assertNotIn("retry_after_ms", never.json)
        self.assertNotIn("Retry-After", never.headers)

    def test_retry_after_is_never_zero(self):
        client = self.serve(rules="policies: {p: {limits: {a: {token_bucket: 1/500ms}}}}").connect()
        refused = next(reply for _ in range(100) if (reply := client.call("/v1/acquire/p")).status == 429)
        self.assertEqual(refused.headers["Retry-After"], "1")
        self.assertEqual(refused.headers["RateLimit-Policy"], '"a";q=1')

    def test_names_stay_text(self):
        name = 'é "x"\\%/y'
        server = self.serve(rules=f"policies: {{'{name}': {{limits: {{'{name}': {{token_bucket: 1/s}}}}}}}}")
        reply = server.call("/v1/acquire/" + quote(name, safe=""))
        self.assertEqual(reply.json["limit"], name)
        self.assertEqual(reply.headers["RateLimit-Policy"], r'"%C3%A9 \"x\"\\%25/y";q=1;w=1')
        self.assert_problem(server.call("/v1/acquire/%ff%0d%0aX:%22"), 404, "\ufffd")

    def test_exempt_and_blocked(self):
        server = self.serve(rules="policies: {p: {limits: {a: {token_bucket: 1/h}}, "
                                  "exempt: {user: staff}, block: {user: mallory}}}")
        self.assertEqual(server.call("/v1/acquire/p?user=staff").json, {"allowed": True})
        blocked = server.call("/v1/acquire/p?user=mallory")
        self.assertEqual((blocked.status, blocked.json["reason"]), (403, "blocked"))

    def test_every_spelling_of_a_value_is_one_key(self):
        server = self.serve()
        for spellings in (
            [("?user=42", b""), ("?%75ser=%34%32&", b"\n"), ("", {"attrs": {"user": 42}}),
             ("?user=42", {"policy": "hourly", "attrs": {"user": "42", "other": None}})],
            [("?user=é+|", b""), ("?user=%C3%a9%20%7C", b""), ("", {"attrs": {"user": "é |"}}),
             ("?cost=1", '\ufeff{"attrs": {"user": "é |"}}\r\n'.encode())],
        ):
            left = [server.call("/v1/acquire/hourly" + query, body).json["remaining"] for query, body in spellings]
            self.assertEqual(left, [9, 8, 7, 6])

    def test_bad_input_names_its_cause_and_charges_nothing(self):
        client = self.serve().connect()
        acquire = "/v1/acquire/hourly?user=a"
        costs = ["0", "-10", "1.5", "1e30", '"abc"', "1000000000001"]
        for target, body, status, cause in [
            *[(f"{acquire}&cost={cost}", b"", 400, "cost") for cost in [*costs, ""]],
            *[(acquire, f'{{"cost": {cost}}}'.encode(), 400, "cost") for cost in costs],
            ("/v1/acquire/hourly", b"", 400, "user"),
            ("/v1/acquire/huorly?user=a", b"", 404, "hourly"),
            ("/v1/aquire/hourly?user=a", b"", 404, "acquire"),
            ("/v1/acquire", b"", 404, "POLICY"),
            ("/", b"", 404, "/v1/acquire"),
            (acquire + "&user=b", b"", 400, "twice"),
            (acquire, {"attrs": {"user": "b"}}, 400, "another in the body"),
            (acquire + "&cost=1", {"cost": 2}, 400, "another in the body"),
            (acquire, {"policy": "plenty"}, 400, "another in the body"),
            (acquire, {"user": "a"}, 400, "attrs"),
            (acquire, {"costs": {"usr": 1}}, 400, "usr"),
            (acquire, {"at": 1}, 400, "does not apply"),
            (acquire, {"attrs": {"cost": 1}}, 400, "cannot name an attribute"),
            (acquire, b"user=a", 400, "JSON"),
            (acquire, b'{"attrs":' * 50000, 400, "attribute"),
            (acquire + "&wait=5", b"", 400, "wait"),
            (acquire + "&wait=-1s", b"", 400, "wait"),
            (acquire + "&priority=urgent", b"", 400, "priority"),
            (acquire + "&for=1s", b"", 400, "does not apply"),
            (acquire + "&x=%4", b"", 400, "percent"),
            (acquire + "&x=%-1", b"", 400, "percent"),
            (acquire + "x" * 4096, b"", 413, "4096"),
            (acquire + "".join(f"&a{i}=1" for i in range(64)), b"", 413, "64"),
            ("/v1/pause/hourly?user=a", b"", 400, "for"),
            ("/v1/release", b"", 400, "ticket"),
            ("/v1/release?tiket=1", b"", 400, "ticket"),
        ]:
            with self.subTest(target=target[:60], body=str(body)[:60]):
                self.assert_problem(client.call(target, body), status, cause)
        self.assertEqual(client.call(acquire).json["remaining"], 9)

    def test_peek_charge_reset_and_pause(self):
        server = self.serve()

        def call(op, more=""):
            return server.call(f"/v1/{op}/hourly?user=a{more}")

        self.assertEqual(call("peek").json, call("peek").json)
        self.assertEqual(call("charge", "&cost=30").json, {"ok": True})
        self.assertEqual(call("peek").status, 429)
        self.assertEqual(call("reset", "&limit=user").json, {"ok": True})
        self.assertEqual(call("acquire", "&costs.user=4").json["remaining"], 6)
        self.assertEqual(call("pause", "&for=1h").json, {"ok": True})
        paused = call("acquire")
        self.assertEqual((paused.status, paused.json["reason"]), (429, "paused"))
        self.assertGreater(int(paused.headers["Retry-After"]), 3500)

    def test_tickets(self):
        server = self.serve()
        granted = server.call("/v1/acquire/slot")
        ticket = granted.json["ticket"]
        self.assertEqual(granted.headers["RateLimit-Policy"], '"db";q=1;qu="concurrent-requests"')
        self.assertEqual(server.call("/v1/acquire/slot").json["reason"], "busy")
        self.assertEqual(server.call(f"/v1/renew?ticket={ticket}").json, {"ok": True})
        self.assertEqual(server.call("/v1/release", {"ticket": ticket, "outcome": "failed"}).json, {"ok": True})
        for target in f"/v1/release?ticket={ticket}", f"/v1/renew?ticket={ticket}", "/v1/release?ticket=nonsense":
            self.assertEqual(server.call(target).json, {"ok": False})
        self.assertEqual(server.call("/v1/acquire/slot").status, 200)

    def test_settling_a_cost_and_repeating_an_id(self):
        server = self.serve(rules="policies: {p: {limits: {a: {sliding_window: 10/h}}}}")
        first, again = (server.call("/v1/acquire/p?cost=8&hold=1min&id=x").json for _ in range(2))
        self.assertEqual((again["ticket"], again["remaining"]), (first["ticket"], 2))
        server.call(f"/v1/release?ticket={first['ticket']}&cost=3")
        self.assertEqual(server.call("/v1/acquire/p").json["remaining"], 6)

    def test_a_batch_answers_each_item_in_its_place(self):
        server = self.serve()
        item = {"policy": "hourly", "attrs": {"user": "a"}, "cost": 6}
        paced = {"policy": "paced"}
        batch = [item, {"policy": "nope"}, {"policy": "hourly"}, item, paced, paced]
        answers = server.call("/v1/batch", batch).json
        self.assertEqual([answer["allowed"] for answer in answers], [True, False, False, False, True, True])
        self.assertEqual([answer["error"]["status"] for answer in answers[1:3]], [404, 400])
        self.assertEqual(answers[4]["delay_ms"], 0)
        self.assertGreater(answers[5]["delay_ms"], 3500000)
        self.assertEqual(server.call("/v1/batch", []).json, [])
        self.assertEqual(len(server.call("/v1/batch", [{"policy": "plenty"}] * 10000).json), 10000)

    def test_a_malformed_batch_charges_nothing(self):
        server = self.serve()
        item = {"policy": "hourly", "attrs": {"user": "a"}}
        for body, status, cause in [
            ([item, {**item, "cost": 0}], 400, "item [1]: cost"),
            ([item, {**item, "wait": "1s"}], 400, "wait"),
            ([item, {}], 400, "policy"),
            ([item, 7], 400, "item [1]"),
            (item, 400, "array"),
            (b'[{"policy": "hourly", "attrs": {"user": "a"}}, {', 400, "JSON"),
            ([item] * 10001, 413, "10000"),
        ]:
            self.assert_problem(server.call("/v1/batch", body), status, cause)
        self.assertEqual(self.admitted(server, 11), 10)

    def test_threads_share_one_exact_count(self):
        server = self.serve("--threads", "4", rules=RULES.replace("10/h", "500/365d"))

        def admitted(client):
            return sum(client.call("/v1/acquire/hourly?user=a").status == 200 for _ in range(100))

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(sum(pool.map(admitted, [server.connect() for _ in range(8)])), 500)

    def test_a_full_store_forgives_nobody(self):
        server = self.serve("--max-keys", "1000")
        server.call("/v1/acquire/hourly?user=a&cost=10")
        flood = server.call("/v1/batch", [{"policy": "hourly", "attrs": {"user": i}} for i in range(3000)]).json
        self.assertEqual(server.metric("store_full_refusals_total"), sum(not answer["allowed"] for answer in flood))
        self.assertLessEqual(server.metric("store_keys"), 1000)
        self.assertEqual(server.call("/v1/acquire/hourly?user=a").json["reason"], "rate")
        newcomer = server.call("/v1/acquire/hourly?user=2999")
        self.assertEqual((newcomer.status, newcomer.json["reason"]), (503, "overload"))
        self.assertEqual(newcomer.headers["Retry-After"], "1")
        self.assert_problem(server.call("/v1/charge/hourly?user=2999"), 503, "")
        server.logged("the store is full")

    def test_an_idle_server_reclaims_keys(self):
        server = self.serve(rules="policies: {p: {limits: {a: {token_bucket: 1/s, per: k}}}}")
        answers = server.call("/v1/batch", [{"policy": "p", "attrs": {"k": i}} for i in range(5000)]).json
        self.assertTrue(all(answer["allowed"] for answer in answers))
        server.await_metric("store_keys", 0)
