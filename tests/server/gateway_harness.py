"""A gateway, and upstreams whose every byte the test itself sends."""
import http.client
import select
import socket
import ssl
import subprocess

from harness import PATIENCE, ServerTest, request


def get(target="/", *headers, method="GET"):
    return "\r\n".join([f"{method} {target} HTTP/1.1", "Host: weir", *headers, "", ""]).encode()


def post(body, *headers, target="/"):
    return request(target, body, headers=headers)


def response(body=b"ok", status="200 OK", *headers):
    return "\r\n".join([f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", *headers, "", ""]).encode() + body


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def read_chunk(stream):
    size = int(stream.readline(), 16)
    return stream.read(size + 2)[:-2] if size else b""


def read_chunks(stream):
    """The rest of a chunked body, and its trailers."""
    return b"".join(iter(lambda: read_chunk(stream), b"")), dict(http.client.parse_headers(stream))


def make_certificate(folder, name):
    subprocess.run(f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=weir -addext "
                   f"subjectAltName={name} -keyout key.pem -out cert.pem".split(), cwd=folder, check=True,
                   capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


class Call:
    """The upstream's end of a connection, and the head of the last request on it."""

    def __init__(self, connection):
        self.socket = connection
        self.socket.settimeout(PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = connection.makefile("rb")

    def fileno(self):
        return self.socket.fileno()

    def read_head(self):
        self.line = self.stream.readline().decode().strip()
        self.headers = http.client.parse_headers(self.stream) if self.line else None
        return self if self.line else None

    @property
    def target(self):
        return self.line.split()[1]

    def body(self):
        return self.stream.read(int(self.headers["Content-Length"]))

    def send(self, data):
        self.socket.sendall(data)
        return self

    def rest(self):
        """All until the gateway closes the connection."""
        try:
            return self.stream.read()
        except ConnectionResetError:
            return b""

    def close(self):
        self.stream.close()
        self.socket.close()


class Upstream:
    def __init__(self, case):
        self.case = case
        self.listener = case.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(PATIENCE)
        self.port = self.listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.tls = None
        self.calls = []

    def adopt(self, connection):
        connection.settimeout(PATIENCE)
        call = Call(self.tls.wrap_socket(connection, server_side=True) if self.tls else connection)
        self.case.addCleanup(call.close)
        self.calls.append(call)
        return call

    def accept(self):
        return self.adopt(self.listener.accept()[0])

    def open_calls(self):
        return [call for call in self.calls if call.fileno() >= 0]

    def next(self, patience=PATIENCE):
        """The next request, on whichever connection."""
        while ready := select.select([self.listener, *self.open_calls()], [], [], patience)[0]:
            if ready[0] is self.listener:
                self.accept()
            elif ready[0].read_head():
                return ready[0]
            else:
                ready[0].close()
        assert not patience, "no request came"


class GatewayTest(ServerTest):
    POLICIES = """policies:
  open: {limits: {all: {token_bucket: 1000000/365d}}}
  once: {limits: {client: {token_bucket: 1/h, per: ip}}, block: {path: /blocked}}
  user: {limits: {user: {token_bucket: 1/h, per: user}}}
  slot: {limits: {db: {concurrency: 1, lease: 1h}}}
"""

    def setUp(self):
        super().setUp()
        self.upstream = Upstream(self)

    def rules_for(self, *routes, policies="", top=""):
        """A route that names no upstream gets self.upstream."""
        lines = [f"  - {{{route}}}\n" if route.startswith("upstream") else
                 f"  - {{upstream: '{self.upstream.url}', {route}}}\n" for route in routes]
        return f"{top}\n{self.POLICIES}{policies}\nroutes:\n{''.join(lines)}"

    def start(self, *routes, flags=(), **more):
        self.server = self.serve("--gateway", "0", "--threads", "1", *flags, rules=self.rules_for(*routes, **more))
        return self.server

    def send(self, data):
        return self.server.connect("gateway").send(data)

    def carry(self, data, answer=response(), client=None):
        """The request as the upstream saw it, and the reply as the client did."""
        client = client.send(data) if client else self.send(data)
        return self.upstream.next().send(answer), client.reply()

    def assert_nothing_forwarded(self):
        self.assertIsNone(self.upstream.next(patience=0))
