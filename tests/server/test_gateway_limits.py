"""How the gateway holds slots, refuses, and keeps to a vendor's quota."""
import email.utils
import gzip
import re
import time

from gateway_harness import (CHUNKED, GatewayTest, Upstream, chunk, get, make_certificate, post, read_chunks,
                             response)
from harness import until
from redis_harness import RedisTest

HTML = "Accept: text/html,*/*"


class Slots(GatewayTest):
    def test_held_past_its_lease_until_the_response_ends(self):
        self.start("policy: brief", policies="  brief: {limits: {db: {concurrency: 1, lease: 1ms}}}")
        client = self.send(get())
        call = self.upstream.next().send(CHUNKED + chunk(b"part"))
        client.reply()
        for _ in range(20):
            self.assertEqual(self.send(get()).reply().json["reason"], "busy")
        call.send(b"0\r\n\r\n")
        read_chunks(client.stream)
        self.assertEqual(self.carry(get())[1].status, 200)

    def test_freed_when_the_client_goes(self):
        self.start("policy: slot, wait: 1h")
        for so_far in b"", CHUNKED + chunk(b"part"):
            client, call = self.send(get()), self.upstream.next().send(so_far)
            leaver = self.send(get("/left"))
            self.server.await_metric("waiters", 1)
            leaver.close()
            self.server.await_metric("waiters", 0)
            client.close()
            self.assertEqual(call.rest(), b"")
            self.assertEqual(self.carry(get("/next"))[0].target, "/next")

    def test_a_leaky_buckets_delay_is_sat_out(self):
        self.start("policy: drip", policies="  drip: {limits: {x: {leaky_bucket: 10/s, queue: 5}}}")
        began = time.monotonic()
        self.assertEqual([self.carry(get())[1].status for _ in range(3)], [200] * 3)
        self.assertGreater(time.monotonic() - began, 0.19)

    def test_urgent_calls_go_first(self):
        self.start("policy: slot, wait: 1h, outbound: true, priority: header.x-priority")
        self.send(get())
        call = self.upstream.next()
        for count, word in enumerate(["low", "", "HIGH"], 1):
            self.send(get(f"/{word}", f"X-Priority: {word}"))
            self.server.await_metric("waiters", count)
        for target in "/HIGH", "/", "/low":
            call.send(response())
            call = self.upstream.next()
            self.assertEqual(call.target, target)
        self.assert_problem(self.send(get("/", "X-Priority: now")).reply(), 400, "low, normal or high")


class Refusals(GatewayTest):
    def test_by_default(self):
        self.start("policy: once")
        self.carry(get())
        client = self.send(post(get("/smuggled")) + get("/blocked", method="HEAD") + get())
        reply = client.reply()
        self.assertEqual((reply.status, reply.json["reason"], reply.json["limit"]), (429, "rate", "client"))
        self.assertGreater(int(reply.headers["Retry-After"]), 3000)
        self.assertEqual((client.reply(has_body=False).status, client.reply().status), (403, 429))
        client.send(get("/", "Expect: 100-continue", "Content-Length: 5", method="PUT"))
        self.assertEqual((client.reply().status, client.ended()), (429, True))
        self.assert_nothing_forwarded()

    def test_a_set_reply(self):
        self.start("""path: /own, policy: once, fallback: {body: Later, headers: {retry-after: 7}}""",
                   """policy: once, fallback: {status: 200, headers: {X-Why: full}, body: '{"left": 0}'}""")
        self.carry(get())
        reply = self.send(get("/", HTML)).reply()
        self.assertEqual((reply.status, reply.headers["X-Why"], reply.headers["Content-Type"], reply.json),
                         (200, "full", "application/json", {"left": 0}))
        self.assertIn("RateLimit", reply.headers)
        reply = self.send(get("/own")).reply()
        self.assertEqual((reply.status, reply.headers.get_all("Retry-After"), reply.body), (429, ["7"], b"Later"))
        self.assertEqual(self.send(get("/blocked")).reply().status, 403)

    def test_another_upstream(self):
        spare = Upstream(self)
        self.start(f"policy: once, fallback: {{upstream: '{spare.url}'}}")
        self.carry(get())
        client = self.send(post(b"order"))
        self.assertEqual((spare.next().send(response(b"spare")).body(), client.reply().body), (b"order", b"spare"))
        self.assertEqual(self.send(get("/blocked")).reply().status, 403)

    def test_pages_come_back_at_different_times_and_never_early(self):
        self.start("policy: once")
        self.carry(get())
        delays = set()
        for _ in range(20):
            reply = self.send(get("/", HTML)).reply()
            refresh = int(re.search(rb'refresh" content="(\d+)', reply.body)[1])
            delays.add(refresh - int(reply.headers["Retry-After"]))
        self.assertTrue(len(delays) > 3 and 0 <= min(delays) and max(delays) <= 60, delays)
        for head, status in (post(b"", HTML), 429), (get("/blocked", HTML), 403):
            reply = self.send(head).reply()
            self.assertEqual((reply.status, reply.headers["Cache-Control"]), (status, "no-store"))
            self.assertNotRegex(reply.body, b"refresh|reload")


class Outcomes(GatewayTest):
    def start_breaker(self, more="", route=""):
        self.start(f"policy: guarded{route}", policies=f"""  guarded:
    limits: {{all: {{token_bucket: 1000/s}}}}
    breaker: {{min_calls: 3, window: 1h, open_for: 1h, failure_rate: 100%{more}}}""")

    def assert_open(self):
        reply = self.send(get()).reply()
        self.assertEqual((reply.status, reply.json["reason"]), (503, "breaker_open"))

    def test_failures_open_a_breaker_and_a_client_that_goes_does_not_count(self):
        self.start_breaker()
        self.carry(get(), response(b"", "500 No"))
        for so_far in b"", b"", CHUNKED:
            client, call = self.send(get()), self.upstream.next().send(so_far)
            client.close()
            call.rest()
        for so_far in b"", CHUNKED:
            client = self.send(get("/", "Connection: close"))
            self.upstream.next().send(so_far).close()
            client.stream.read()
        self.assert_open()

    def test_timeouts_do_too(self):
        self.start_breaker(route=", timeouts: {response: 1ms}")
        self.assertEqual([client.reply().status for client in [self.send(get()) for _ in range(3)]], [504] * 3)
        self.assert_open()

    def test_a_4xx_is_no_failure(self):
        self.start_breaker()
        for _ in range(5):
            self.assertEqual(self.carry(get(), response(b"", "404 No"))[1].status, 404)

    def test_slow_heads_open_it(self):
        self.start_breaker(", slow_call: 20ms")
        for _ in range(3):
            client, call = self.send(get()), self.upstream.next()
            time.sleep(0.03)
            call.send(response())
            client.reply()
        self.assert_open()

    def test_adaptive_slots_shrink_when_calls_fail(self):
        self.start("policy: moving", policies="  moving: {limits: {db: {concurrency: 40, adaptive: {floor: 2}}}}")
        client = self.server.connect("gateway")

        def slots():
            reply = self.carry(get(), response(b"", "503 No"), client)[1]
            return int(re.search(r"q=(\d+)", reply.headers["RateLimit-Policy"])[1])
        self.assertEqual(slots(), 40)
        until(lambda: slots() < 40)


class Outbound(GatewayTest):
    POLICIES = GatewayTest.POLICIES + """
  vendor: {limits: {key: {sliding_window: 1000/min, per: key}, all: {token_bucket: 1000/s}}}
  shared: {limits: {fair: {token_bucket: 1000/s, per: ip}, quota: {sliding_window: 1000/min}}}
  strict: {limits: {quota: {sliding_window: 1/1s}}}
"""
    KEYED = "policy: vendor, outbound: true, attrs: {key: query.key}"

    def assert_paused(self, target, seconds):
        reply = self.send(get(target)).reply()
        self.assertEqual(reply.json["reason"], "paused")
        self.assertTrue(seconds / 2 < int(reply.headers["Retry-After"]) <= seconds, reply.headers)

    def test_the_vendor_learns_nothing_of_the_caller(self):
        self.start("policy: open, outbound: true")
        call, reply = self.carry(get("/", "Authorization: key", "X-Real-IP: 10.0.0.1", "X-Forwarded-For: 10.0.0.1",
                                     "Accept-Encoding: gzip"))
        self.assertEqual(dict(call.headers), {"Host": f"127.0.0.1:{self.upstream.port}", "Authorization": "key",
                                              "Accept-Encoding": "gzip"})
        self.assertEqual(list(reply.headers), ["Content-Length"])

    def test_429_pauses_its_key_for_as_long_as_it_says(self):
        self.start(self.KEYED + ", pause_on: {for: 10min}")
        for key, (seconds, *headers) in enumerate([
                (600,), (600, "Retry-After: soon"), (2000, "Retry-After: 2000"),
                (3600, "Retry-After: " + "9" * 400),
                (2000, "Retry-After: " + email.utils.formatdate(time.time() + 2000, usegmt=True)),
                (1800, "Date: Sun Nov  6 08:00:00 1994", "Retry-After: Sunday, 06-Nov-94 08:30:00 GMT")]):
            reply = self.carry(get(f"/?key={key}"), response(b"slow down", "429 No", *headers))[1]
            self.assertEqual((reply.status, reply.body), (429, b"slow down"))
            self.assertEqual(reply.headers["Retry-After"], headers[-1].split(": ")[1] if headers else "600")
            self.assert_paused(f"/?key={key}", seconds)

    def test_a_stop_is_not_about_one_callers_address(self):
        self.start("path: /named, pause_on: {limit: all}, " + self.KEYED, "policy: shared, outbound: true",
                   top="trusted_proxies: [127.0.0.1]")
        stop = response(b"", "429 No", "Retry-After: 600")
        for first, second in ("/", "/"), ("/named?key=a", "/named?key=b"):
            self.carry(get(first, "X-Forwarded-For: 192.0.2.1"), stop)
            self.assert_paused(second, 600)

    def test_a_stop_in_the_body(self):
        self.start(self.KEYED + """, pause_on: {status: [200, 400], body: '"code":2002', for: 10min}""")
        for answer in response(b'{"code":20021}'), response(b'{"code":2002}', "201 OK"), response(b"", "503 No"):
            self.carry(get("/?key=a"), answer)
        client, call = self.send(get("/?key=a", "Accept-Encoding: gzip")), self.upstream.next()
        self.assertEqual(call.headers.get_all("Accept-Encoding"), ["identity"])
        body = b'{"pad": "%s", "code": 2002}' % (b"x" * 200)
        call.send(CHUNKED + b"".join(chunk(bytes([byte])) for byte in body) + b"0\r\n\r\n")
        self.assertEqual((client.reply().status, read_chunks(client.stream)[0]), (200, body))
        self.assert_paused("/?key=a", 600)
        self.carry(get("/?key=b"), response(b"", "429 No", "Retry-After: 600"))
        self.assert_paused("/?key=b", 600)
        self.carry(get("/?key=c"), response(gzip.compress(body), "200 OK", "Content-Encoding: gzip"))
        self.server.logged("compresses")

    def test_only_an_outbound_route_pauses(self):
        self.start("path: /in, policy: open", "policy: open, outbound: true, pause_on: none")
        for target in "/in", "/out", "/in":
            self.assertEqual(self.carry(get(target), response(b"no", "429 No", "Retry-After: 600"))[1].body, b"no")

    def test_slow_handshakes_do_not_bunch_calls(self):
        self.upstream.tls = make_certificate(self.folder, "IP:127.0.0.1")
        self.start(f"upstream: 'https://127.0.0.1:{self.upstream.port}', ca_file: cert.pem, policy: strict, "
                   "outbound: true, wait: 1h, timeouts: {connect: 1h}")
        clients = [self.send(post(b"call")) for _ in range(2)]
        stalled = [self.upstream.listener.accept()[0] for _ in clients]  # so both have been granted
        began = time.monotonic()
        for connection in stalled:
            self.upstream.adopt(connection)
        self.assertEqual([self.upstream.next().send(response()).body() for _ in clients], [b"call"] * 2)
        self.assertGreater(time.monotonic() - began, 0.9)
        self.assertEqual([client.reply().status for client in clients], [200] * 2)
        self.assert_nothing_forwarded()

    def test_a_slow_handshake_does_not_cost_a_call_the_only_permit(self):
        limits = ["token_bucket: 1/h", "leaky_bucket: 1/h", "sliding_window: 1/h", "sliding_counter: 1/365d",
                  "fixed_window: 1/h, align: first_request", "warm_up: 1/h, over: 9h", "concurrency: 1"]
        self.upstream.tls = make_certificate(self.folder, "IP:127.0.0.1")
        routes = [f"upstream: 'https://127.0.0.1:{self.upstream.port}', ca_file: cert.pem, path: /{number}, "
                  f"policy: p{number}, outbound: true, timeouts: {{connect: 1h}}" for number in range(len(limits))]
        policies = [f"  p{number}: {{limits: {{x: {{{limit}}}}}}}\n" for number, limit in enumerate(limits)]
        self.start(*routes, policies="".join(policies))
        for number, limit in enumerate(limits):
            self.send(get(f"/{number}"))
            connection = self.upstream.listener.accept()[0]
            time.sleep(0.03)
            self.assertTrue(self.upstream.adopt(connection).read_head(), limit)
            self.assertEqual(self.send(get(f"/{number}")).reply().status, 429, limit)

    def test_a_slow_handshake_keeps_a_call_its_place_and_its_priority(self):
        self.upstream.tls = make_certificate(self.folder, "IP:127.0.0.1")
        self.start(f"upstream: 'https://127.0.0.1:{self.upstream.port}', ca_file: cert.pem, policy: kept, "
                   "wait: 1h, outbound: true, timeouts: {connect: 1h}",
                   policies="  kept: {limits: {x: {concurrency: 2, lease: 1h, reserve: {high: 50%}}}}")
        self.send(get("/first"))
        connection = self.upstream.listener.accept()[0]
        self.send(get("/second"))
        self.server.await_metric("waiters", 1)
        ticket = self.server.call("/v1/acquire/kept?priority=high").json["ticket"]
        time.sleep(0.03)
        call = self.upstream.adopt(connection)
        # The slot that it gave back is now the reserve. Only this metric says that it stands in line.
        self.server.await_metric('policy_waiters{policy="kept"}', 2)
        self.server.call(f"/v1/release?ticket={ticket}")
        self.assertEqual(call.read_head().target, "/first")
        self.assertEqual(self.server.metric('decisions_total{policy="kept",result="allowed"[^}]*}'), 2)


class OnRedis(GatewayTest, RedisTest):
    test_freed_when_the_client_goes = Slots.test_freed_when_the_client_goes
    test_slow_handshake = Outbound.test_a_slow_handshake_does_not_cost_a_call_the_only_permit
    test_its_place = Outbound.test_a_slow_handshake_keeps_a_call_its_place_and_its_priority

    def test_a_pause_holds_for_every_gateway(self):
        other = self.start("policy: open, outbound: true")
        self.start("policy: open, outbound: true")
        self.carry(get(), response(b"", "429 No", "Retry-After: 600"))
        until(lambda: other.call("/v1/peek/open").json.get("reason") == "paused")
        self.assertEqual(other.call("/", listener="gateway").json["reason"], "paused")

    def test_a_stalled_redis_holds_up_only_those_who_need_it(self):
        self.start("path: /slot, policy: slot, wait: 1h", "policy: none")
        client, call = self.send(get("/slot")), self.upstream.next()
        self.redis.freeze()
        call.send(response())
        self.assertEqual(client.reply().status, 200)
        client.send(get("/slot"))
        self.assertEqual(self.carry(get("/free"))[0].target, "/free")
        self.redis.thaw()
        self.assertEqual(self.upstream.next().target, "/slot")
