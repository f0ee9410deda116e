"""gRPC and HTTP/2 under the rate limit service."""
import signal
import struct
import subprocess

import grpc

from envoy_harness import (ACK, CONFIG, CONTINUATION, DATA, END_HEADERS, END_STREAM, GOAWAY, HEADERS, HEALTH, PING,
                           PREFACE, PRIORITY, RST_STREAM, SETTINGS, WINDOW_UPDATE, EnvoyTest, Status, Stub, Wire,
                           call_frames, frame, framed, header_block, pb, query)
from harness import PATIENCE

ASK = framed(query("many=1"))
BLOCK = header_block()
CANCEL = struct.pack(">I", 8)
CALM = 11  # ENHANCE_YOUR_CALM


def opening(stream):
    return frame(HEADERS, END_HEADERS, stream, BLOCK)


def streams(count):
    return range(1, 2 * count, 2)


class Calls(EnvoyTest):
    def test_health(self):
        stub = self.start()
        self.assertEqual([stub.check(), stub.check("ratelimit")], [pb.SERVING] * 2)
        self.assert_fails(Status.NOT_FOUND, '"é%41"', stub.check, "é%41")
        listed = stub.method(HEALTH + "List", pb.HealthListResponse)(pb.HealthCheckRequest()).statuses
        self.assertEqual({name: each.status for name, each in listed.items()},
                         {"": pb.SERVING, "ratelimit": pb.SERVING})
        unknown, watch = stub.watch("other"), stub.watch()
        self.assertEqual((next(unknown).status, next(watch).status), (pb.SERVICE_UNKNOWN, pb.SERVING))
        self.server.stop()
        self.assertEqual([each.status for each in watch], [pb.NOT_SERVING])

    def test_many_at_once_are_counted_exactly(self):
        stub = self.start(CONFIG.replace("100000", "700"))
        calls = [stub.call.future(query("many=1"), timeout=PATIENCE) for _ in range(1200)]
        self.assertEqual(sum(call.result().overall_code == pb.OK for call in calls), 700)

    def test_the_token_and_tls(self):
        self.write("token", "secret")
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=weir "
                       "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
                       cwd=self.folder, check=True, capture_output=True)
        self.start(CONFIG, *"--token-file token --tls-cert cert.pem --tls-key key.pem --no-tls http".split())
        stub = Stub(self.server, grpc.ssl_channel_credentials((self.folder / "cert.pem").read_bytes()))
        for metadata in None, [("authorization", "Bearer secreT")], [("authorization", "secret")]:
            self.assert_fails(Status.UNAUTHENTICATED, "token", stub, "a=1", metadata=metadata)
        self.assertEqual(stub("a=1", metadata=[("authorization", "Bearer secret")]), "ok: ok 1")
        self.assertEqual(stub.check(), pb.SERVING)
        self.assertEqual([self.server.call(path).status for path in ("/healthcheck", "/json")], [200, 401])

    def test_bad_calls_charge_nothing(self):
        stub = self.start()
        self.assert_fails(Status.INVALID_ARGUMENT, "domain", stub, "a=1", domain="")
        self.assert_fails(Status.INVALID_ARGUMENT, "descriptors", stub)
        self.assert_fails(Status.RESOURCE_EXHAUSTED, "256 descriptors", stub, *["a=1"] * 257)
        self.assert_fails(Status.RESOURCE_EXHAUSTED, "32 limits", stub, *[f"a={n}" for n in range(33)])
        self.assert_fails(Status.RESOURCE_EXHAUSTED, "64 entries", stub, "a=1", ",".join(["k=v"] * 65))
        self.assert_fails(Status.RESOURCE_EXHAUSTED, "262144 bytes", stub, "a=1", "b=" + "x" * 300_000)
        self.assert_fails(Status.RESOURCE_EXHAUSTED, "", stub, "a=1", metadata=[("big", "x" * 40_000)])
        self.assert_fails(Status.UNIMPLEMENTED, "compressed", stub.call, query("a=1", "b=" + "x" * 999),
                          compression=grpc.Compression.Gzip)
        self.assert_fails(Status.UNIMPLEMENTED, "only", stub.method("/other/Method", pb.RateLimitResponse), query())
        self.assertEqual(stub("a=1", "b=" + "x" * 200_000), "ok: ok 1, ok 9")

    def test_bad_messages_fail_only_their_call(self):
        self.start()
        wire = Wire(self.server)
        cases = [(ASK[:-1], {}, 13), (ASK[:3], {}, 13), (b"", {}, 12), (ASK + ASK, {}, 12),
                 (framed(b"\xff"), {}, 3),
                 (framed(b"", flag=1), {}, 13), (b"\0\xff\xff\xff\xff", {}, 8), (ASK, {"grpc-timeout": "1x"}, 13),
                 (ASK, {"grpc-timeout": "0n"}, 4), (ASK, {"grpc-timeout": "99999999H"}, 0),
                 (framed(b"\x0a\x01d\x12\x08\x0a\x06\x0a\x01a\x12\x01\xff\x78\x01"), {"grpc-encoding": "gzip"}, 0)]
        for stream, (body, headers, status) in zip(streams(99), cases):
            self.assertEqual(wire.send(call_frames(stream, body, **headers)).status(), (stream, status), body)
        for stream, headers, status in (101, {"content-type": "text/plain"}, "415"), (103, {":method": "PUT"},
                                                                                      "405"):
            self.assertEqual(wire.send(call_frames(stream, ASK, **headers)).next(HEADERS).payload[":status"],
                             status)
        for byte in opening(105) + frame(DATA, 0, 105, ASK[:2]) + frame(DATA, END_STREAM, 105, ASK[2:]):
            wire.send(bytes([byte]))
        self.assertEqual(wire.status(), (105, 0))


class Limits(EnvoyTest):
    def test_floods_end_the_connection(self):
        stub = self.start()
        floods = {
            "ping": frame(PING, payload=bytes(8)) * 9000,
            "settings": frame(SETTINGS) * 9000,
            "window": frame(WINDOW_UPDATE, payload=struct.pack(">I", 1)) * 9000,
            "priority": frame(PRIORITY, 0, 1, bytes(5)) * 9000,
            "unknown": frame(99) * 9000,
            "empty data": opening(1) + frame(DATA, 0, 1) * 9000,
            "continuation": frame(HEADERS, 0, 1, BLOCK) + frame(CONTINUATION, 0, 1) * 9000,
            "reset": b"".join(opening(stream) + frame(RST_STREAM, 0, stream, CANCEL) for stream in streams(5000)),
            "streams": b"".join(map(opening, streams(9000))),
        }
        for name, flood in floods.items():
            with self.subTest(name):
                wire = Wire(self.server)
                wire.decoder.decode = lambda block: []
                self.assertEqual(wire.send(flood).last_words(), CALM)
                wire.client.close()
        self.assertEqual(Wire(self.server).send(b"\xff\xff\xff" + bytes(6)).last_words(), 6)
        self.assertLess(len(self.server.connect("grpc").send(b"GET / HTTP/1.1\r\n\r\n").stream.read()), 200)
        self.assertEqual(stub("a=1"), "ok: ok 1")

    def test_real_calls_may_all_be_cancelled(self):
        self.start()
        wire = Wire(self.server).send(*[opening(stream) + frame(DATA, END_STREAM, stream, ASK)
                                        + frame(RST_STREAM, 0, stream, CANCEL) for stream in streams(3000)])
        wire.sync()
        self.assertNotIn(GOAWAY, [each.type for each in wire.seen])

    def test_unfinished_messages_share_a_few_megabytes(self):
        self.start()
        wire = Wire(self.server)
        for stream in streams(40):
            wire.send(opening(stream), frame(DATA, 0, stream, struct.pack(">BI", 0, 250_000)),
                      frame(DATA, 0, stream, bytes(16_000)) * 15).sync()
        self.assertIn("8", [each.payload["grpc-status"] for each in wire.seen if each.type == HEADERS])
        wire.send(*[frame(RST_STREAM, 0, stream, CANCEL) for stream in streams(40)]).sync()
        self.assertEqual(wire.send(call_frames(99, ASK)).status(), (99, 0))

    def test_slow_clients(self):
        self.start(CONFIG, "--client-timeout", "500ms")
        silent = self.server.connect("grpc").send(PREFACE)
        in_frame = Wire(self.server, opening(1)[:20])
        in_headers = Wire(self.server, frame(HEADERS, 0, 1, BLOCK))
        in_body = Wire(self.server, opening(1), frame(DATA, 0, 1, ASK[:7]))
        no_window = Wire(self.server, call_frames(1, ASK), settings=struct.pack(">HI", 4, 0))
        self.assertEqual(in_body.status(), (1, 4))
        self.assertEqual(no_window.next(RST_STREAM).stream, 1)
        self.assertEqual((in_frame.last_words(), in_headers.last_words()), (CALM, CALM))
        self.assertIn(b"too long", silent.stream.read())


class Closing(EnvoyTest):
    def assert_closes_without_losing_a_call(self, wire):
        self.assertEqual(wire.next(GOAWAY).payload, struct.pack(">II", 2**31 - 1, 0))
        wire.send(call_frames(3, ASK), frame(PING, ACK, 0, wire.next(PING).payload))
        self.assertEqual(wire.last_words(), 0)
        self.assertIn((3, {"grpc-status": "0"}), [(each.stream, each.payload) for each in wire.seen])

    def test_an_idle_connection_is_warned(self):
        self.start(CONFIG, "--idle-timeout", "200ms")
        self.assert_closes_without_losing_a_call(Wire(self.server, call_frames(1, ASK)))

    def test_a_watcher_stays_while_it_answers_pings(self):
        self.start(CONFIG, "--idle-timeout", "50ms")
        wire = Wire(self.server, call_frames(1, framed(b""), path=HEALTH + "Watch"))
        for _ in range(3):
            wire.send(frame(PING, ACK, 0, wire.next(PING).payload))
        self.assertNotIn(GOAWAY, [each.type for each in wire.seen])

    def test_shutdown_ends_delays_and_says_goodbye(self):
        self.start(rules="policies: {slow: {limits: {a: {leaky_bucket: 1/h, queue: 5}}}}")
        wire = Wire(self.server).send(*[call_frames(n, framed(query("k=", domain="slow"))) for n in streams(3)])
        wire.send(frame(RST_STREAM, 0, 3, CANCEL), call_frames(7, ASK))
        self.assertEqual([wire.status(), wire.status()], [(1, 0), (7, 0)])
        self.server.process.send_signal(signal.SIGTERM)
        self.assertEqual(wire.status(), (5, 14))
        self.assertEqual(wire.last_words(), 0)
