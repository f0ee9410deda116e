"""A client for each interface. wrk and redis-benchmark cannot send tickets or skewed keys, or stop at a count."""
import abc
import itertools
import json
import re
import socket
import struct
import sys
from collections.abc import Iterator

from survey_cases import AUTH, BATCH, GATEWAY, GRPC, HTTP, RESP, Ask, Case

ids = (f"order-{number}" for number in itertools.count())


class Client(abc.ABC):
    """One connection, on which a group of requests is sent and then all of its answers are read."""
    listener = "http"
    turn = 16_000  # decisions that take the server long enough to time

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 30, 0))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # frees its port

    @staticmethod
    def group_size(case: Case) -> int:
        return case.pipeline

    @abc.abstractmethod
    def encode(self, case: Case, asks: list[Ask]) -> bytes:
        """The bytes for a group. Groups must be sent in the order in which they were encoded."""

    @abc.abstractmethod
    def passed(self, count: int) -> int:
        """Reads that many answers, and counts those that say yes."""

    def arrivals(self) -> Iterator[bytes]:
        """All that has come, each time that more does."""
        data = b""
        while more := self.socket.recv(65536):
            yield (data := data + more)
        sys.exit(f"the server closed the connection after {data[-300:]!r}")


def fields_of(case: Case) -> dict[str, str]:
    return {"id": next(ids)} if case.new_ids else dict(case.fields)


class Http(Client):
    HEADERS = "Host: limiter.internal:7420\r\nUser-Agent: survey/1.0\r\nAccept: */*\r\n"

    def encode(self, case: Case, asks: list[Ask]) -> bytes:
        return "".join([self.request(case, policy, key) for policy, key in asks]).encode()

    def request(self, case: Case, policy: str, key: str) -> str:
        if case.json_body:
            return self.post(f"/v1/{case.op}/{policy}", f'{{"attrs": {{"account": "{key}"}}}}')
        subject = f"?ticket={key}" if case.op in ("release", "renew") else f"/{policy}?account={key}"
        return self.post(f"/v1/{case.op}{subject}" + "".join([f"&{k}={v}" for k, v in fields_of(case).items()]))

    def post(self, target: str, body: str = "") -> str:
        return f"POST {target} HTTP/1.1\r\n{self.HEADERS}Content-Length: {len(body)}\r\n\r\n{body}"

    def replies(self, count: int) -> bytes:
        def whole(data: bytes) -> bool:
            head, ended, body = data[data.rfind(b"HTTP/1.1 "):].partition(b"\r\n\r\n")
            return bool(ended) and b"Content-Length: %d\r\n" % len(body) in head + ended
        return next(data for data in self.arrivals() if data.count(b"HTTP/1.1 ") == count and whole(data))

    def passed(self, count: int) -> int:
        data = self.replies(count)
        return data.count(b"HTTP/1.1 200") - data.count(b'"ok":false')


class Batch(Http):
    turn = 20_000

    @staticmethod
    def group_size(case: Case) -> int:
        return 100

    def encode(self, case: Case, asks: list[Ask]) -> bytes:
        items = [{"policy": policy, "attrs": {"account": key}, **fields_of(case)} for policy, key in asks]
        return self.post("/v1/batch", json.dumps(items)).encode()

    def passed(self, count: int) -> int:
        return self.replies(1).count(b'"allowed":true')


BROWSER = ("User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\r\n"
           "Accept: application/json\r\nAccept-Language: en-GB,en;q=0.5\r\nAccept-Encoding: gzip, br\r\n")


class Auth(Http):
    def request(self, case: Case, policy: str, key: str) -> str:
        return (f"GET /v1/auth HTTP/1.1\r\nHost: limiter.internal:7420\r\n{BROWSER}X-Account: {key}\r\n"
                f"X-Forwarded-For: 198.51.100.23\r\nX-Forwarded-Host: {policy}.example.com\r\n"
                f"X-Forwarded-Method: GET\r\nX-Forwarded-Uri: /api/v2/{policy}/orders/17?page=2\r\n\r\n")


class Gateway(Http):
    listener = "gateway"
    turn = 2_000

    @staticmethod
    def group_size(case: Case) -> int:
        return 1

    def request(self, case: Case, policy: str, key: str) -> str:
        return (f"GET /api/v2/{policy}/orders/17?page=2 HTTP/1.1\r\nHost: {policy}.example.com\r\n{BROWSER}"
                f"X-Account: {key}\r\n\r\n")


class Resp(Client):
    listener = "resp"
    REPLY = re.compile(rb"\*7\r\n:(\d)\r\n(?::.*\n){3}(?:\$-1\r\n|\$\d.*\n.*\n){3}|(?<!\*7\r\n):([01])\r\n|-(.*)\n")

    def encode(self, case: Case, asks: list[Ask]) -> bytes:
        commands = []
        for policy, key in asks:
            subject = [key] if case.op in ("release", "renew") else [policy, "ATTRS", "account", key]
            words = [f"WEIR.{case.op.upper()}", *subject, *itertools.chain(*fields_of(case).items())]
            commands.append(f"*{len(words)}\r\n" + "".join([f"${len(word)}\r\n{word}\r\n" for word in words]))
        return "".join(commands).encode()

    def passed(self, count: int) -> int:
        def whole(data: bytes) -> Iterator[bytes]:
            place = 0
            while reply := self.REPLY.match(data, place):
                place = reply.end()
                yield reply[1] or reply[2] or sys.exit(reply[3].decode())
        return next(found for data in self.arrivals() if len(found := list(whole(data))) == count).count(b"1")


def sized(text: bytes) -> bytes:
    """With its length, as protobuf writes it. Under 127 bytes that is also HPACK's way."""
    return (bytes([len(text)]) if len(text) < 128 else bytes([len(text) & 127 | 128, len(text) >> 7])) + text


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload


class Grpc(Client):
    listener = "grpc"
    turn = 8_000
    DATA, HEADERS, SETTINGS, WINDOW_UPDATE, END_STREAM, END_HEADERS = 0, 1, 4, 8, 1, 4
    # The first call puts its headers in the connection's table, and later ones refer to them, as Envoy's do.
    FIRST_HEADERS = b"\x83\x86" + b"".join(b"\x40" + sized(name) + sized(value) for name, value in [
        (b":path", b"/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"), (b":authority", b"limiter"),
        (b"te", b"trailers"), (b"grpc-timeout", b"20S"), (b"content-type", b"application/grpc")])
    LATER_HEADERS = b"\x83\x86\xC2\xC1\xC0\xBF\xBE"
    OWN_ADDEND = {"acquire": b"", "peek": b"\x1A\x00", "charge": b"\x1A\x02\x08\x03"}

    def __init__(self, port: int) -> None:
        super().__init__(port)
        self.streams = itertools.count(1, 2)
        self.unread = b""
        self.socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(self.SETTINGS, 0, 0, b"")
                            + frame(self.WINDOW_UPDATE, 0, 0, struct.pack(">I", 2**30)))

    def encode(self, case: Case, asks: list[Ask]) -> bytes:
        def entry(key: bytes, value: str) -> bytes:
            return b"\x0A" + sized(b"\x0A" + sized(key) + b"\x12" + sized(value.encode()))

        frames = []
        for (policy, key), stream in zip(asks, self.streams):
            domain, service = ("imported", entry(b"service", policy + "-eu")) if case.descriptor else (policy, b"")
            descriptor = service + entry(b"account", key) + self.OWN_ADDEND[case.op]
            message = b"\x0A" + sized(domain.encode()) + b"\x12" + sized(descriptor)
            headers = self.FIRST_HEADERS if stream == 1 else self.LATER_HEADERS
            frames += [frame(self.HEADERS, self.END_HEADERS, stream, headers),
                       frame(self.DATA, self.END_STREAM, stream, struct.pack(">xI", len(message)) + message)]
        return b"".join(frames)

    def passed(self, count: int) -> int:
        place, passed, earlier = 0, 0, self.unread
        arrivals = self.arrivals()
        while count:
            data = earlier + next(arrivals)
            while place + 9 <= len(data) >= (end := place + 9 + int.from_bytes(data[place:place + 3], "big")):
                kind, flags = data[place + 3:place + 5]
                passed += kind == self.DATA and data.startswith(b"\x08\x01", place + 14)
                count -= kind == self.HEADERS and flags & self.END_STREAM
                place = end
            self.unread = data[place:]
        return passed


CLIENTS: dict[str, type[Client]] = {HTTP: Http, BATCH: Batch, RESP: Resp, GRPC: Grpc, AUTH: Auth, GATEWAY: Gateway}
