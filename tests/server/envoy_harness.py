"""Clients of Envoy's rate limit service: grpcio, and bare HTTP/2 frames for what no library would send."""
import importlib
import struct
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import grpc
import hpack

from harness import PATIENCE, ServerTest

with tempfile.TemporaryDirectory() as generated:
    subprocess.run(["protoc", f"--python_out={generated}", "rls_client.proto"], cwd=Path(__file__).parent,
                   check=True)
    sys.path.insert(0, generated)
    pb = importlib.import_module("rls_client_pb2")

SHOULD_RATE_LIMIT = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
HEALTH = "/grpc.health.v1.Health/"
Status = grpc.StatusCode

# Years, so that no window ends during a test.
CONFIG = """
domain: d
descriptors:
  - {key: a, rate_limit: {name: two, unit: year, requests_per_unit: 2}}
  - {key: b, rate_limit: {unit: year, requests_per_unit: 10}}
  - {key: many, rate_limit: {unit: year, requests_per_unit: 100000}}
"""


def descriptor(*entries, hits=None, **fields):
    """Each entry is "key=value"."""
    pairs = [dict(zip(("key", "value"), entry.split("=", 1))) for entry in entries]
    return pb.RateLimitDescriptor(entries=pairs, hits_addend=None if hits is None else {"value": hits}, **fields)


def query(*descriptors, domain="d", hits=0):
    """A descriptor may be given as its entries, with commas between."""
    whole = [descriptor(*each.split(",")) if isinstance(each, str) else each for each in descriptors]
    return pb.RateLimitRequest(domain=domain, descriptors=whole, hits_addend=hits)


def summary(response):
    """Such as "over: ok 9, over 0", with what remains of each limit."""
    word = {pb.OK: "ok", pb.OVER_LIMIT: "over"}
    statuses = [word[status.code] + (f" {status.limit_remaining}" if status.HasField("current_limit") else "")
                for status in response.statuses]
    return f"{word[response.overall_code]}: {', '.join(statuses)}"


def retry_after(response):
    headers = {header.key: header.value for header in response.response_headers_to_add}
    return int(headers["Retry-After"]) if headers else None


class Stub:
    def __init__(self, server, credentials=None):
        target, options = f"ipv4:127.0.0.1:{server.port('grpc')}", [("grpc.enable_http_proxy", 0)]
        self.channel = (grpc.secure_channel(target, credentials, options) if credentials
                        else grpc.insecure_channel(target, options))
        server.case.addCleanup(self.channel.close)
        self.call = self.method(SHOULD_RATE_LIMIT, pb.RateLimitResponse)

    def method(self, path, reply, kind="unary_unary"):
        return getattr(self.channel, kind)(path, lambda message: message.SerializeToString(), reply.FromString)

    def ask(self, *descriptors, timeout=PATIENCE, metadata=None, **fields):
        return self.call(query(*descriptors, **fields), timeout=timeout, metadata=metadata)

    def __call__(self, *descriptors, **fields):
        return summary(self.ask(*descriptors, **fields))

    def check(self, service=""):
        return self.method(HEALTH + "Check", pb.HealthCheckResponse)(pb.HealthCheckRequest(service=service)).status

    def watch(self, service=""):
        call = self.method(HEALTH + "Watch", pb.HealthCheckResponse, "unary_stream")
        return call(pb.HealthCheckRequest(service=service), timeout=PATIENCE)


DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, _, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(10)
END_STREAM = ACK = 1
END_HEADERS = 4
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
Frame = namedtuple("Frame", "type flags stream payload")


def frame(kind, flags=0, stream=0, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def header_block(path=SHOULD_RATE_LIMIT, **more):
    """It adds nothing to the connection's table, so it can be sent any number of times."""
    fields = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "weir",
              "content-type": "application/grpc", **more}
    return hpack.Encoder().encode([(*field, True) for field in fields.items()], huffman=False)


def framed(message, flag=0):
    data = message if isinstance(message, bytes) else message.SerializeToString()
    return struct.pack(">BI", flag, len(data)) + data


def call_frames(stream, body, **headers):
    return frame(HEADERS, END_HEADERS, stream, header_block(**headers)) + frame(DATA, END_STREAM, stream, body)


class Wire:
    def __init__(self, server, *first, settings=b""):
        self.client = server.connect("grpc").send(PREFACE + frame(SETTINGS, payload=settings) + b"".join(first))
        self.decoder = hpack.Decoder()
        self.seen = []

    def send(self, *frames):
        self.client.send(b"".join(frames))
        return self

    def read(self):
        """None at the end."""
        head = self.client.stream.read(9)
        if not head:
            return None
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        payload = self.client.stream.read(int.from_bytes(head[:3], "big"))
        self.seen.append(Frame(kind, flags, stream,
                               dict(self.decoder.decode(payload)) if kind == HEADERS else payload))
        return self.seen[-1]

    def next(self, kind, flags=0):
        for each in iter(self.read, None):
            if each.type == kind and each.flags & flags == flags:
                return each
        raise AssertionError(f"the connection ended after {self.seen[-3:]}")

    def status(self):
        """The stream and grpc-status of the next call to end."""
        end = self.next(HEADERS, END_STREAM)
        return end.stream, int(end.payload["grpc-status"])

    def sync(self):
        """Returns once the server has read all that was sent."""
        self.send(frame(PING, payload=bytes(8))).next(PING, ACK)

    def last_words(self):
        """The error code of the last GOAWAY, once the server has closed."""
        while self.read():
            pass
        return int.from_bytes([each for each in self.seen if each.type == GOAWAY][-1].payload[4:8], "big")


class EnvoyTest(ServerTest):
    def start(self, config=CONFIG, *flags, **options):
        self.write("envoy.yaml", config)
        self.server = self.serve("--grpc", "0", "--envoy-config", "envoy.yaml", *flags, **options)
        return Stub(self.server)

    def assert_fails(self, code, cause, call, *args, **kwargs):
        with self.assertRaises(grpc.RpcError) as caught:
            call(*args, **kwargs)
        self.assertEqual(caught.exception.code(), code, caught.exception)
        self.assertIn(cause, caught.exception.details())
