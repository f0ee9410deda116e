"""Runs the binary named by $WEIR on loopback, in a folder of its own."""
import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

WEIR = os.path.abspath(os.environ["WEIR"])
PATIENCE = 30

RULES = """
policies:
  hourly: {limits: {user: {token_bucket: 10/h, per: user}}}
  plenty: {limits: {all: {token_bucket: 1000000/365d}}}
  slot: {limits: {db: {concurrency: 1, lease: 1h}}}
  paced: {limits: {drip: {leaky_bucket: 1/h, queue: 5}, db: {concurrency: 2, lease: 5h}}}
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def request(target, body=b"", method="POST", headers=()):
    if not isinstance(body, bytes):
        body = json.dumps(body).encode()
    lines = [f"{method} {target} HTTP/1.1", "Host: weir", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


class Reply:
    def __init__(self, stream, has_body):
        line = stream.readline()
        assert line.startswith(b"HTTP/1.1 "), line
        self.status = int(line.split()[1])
        self.headers = http.client.parse_headers(stream)
        self.body = stream.read(int(self.headers.get("Content-Length", 0)) if has_body else 0)

    @property
    def json(self):
        return json.loads(self.body.decode())


class Client:
    def __init__(self, port, tls=None):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.stream = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)
        return self

    def reply(self, has_body=True):
        return Reply(self.stream, has_body)

    def call(self, *args, **kwargs):
        return self.send(request(*args, **kwargs)).reply()

    def ended(self):
        return self.stream.read(1) == b""

    def close(self):
        self.stream.close()
        self.socket.close()


class Server:
    def __init__(self, case, command, env):
        self.case = case
        self.log_file = Path(tempfile.mkdtemp(dir=case.folder), "log")
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=env, cwd=case.folder)
        self.expected_exit = 0
        case.addCleanup(self.stop)

    @property
    def log(self):
        return self.log_file.read_text()

    def logged(self, pattern):
        def found():
            alive = self.process.poll() is None
            match = re.search(pattern, self.log)
            assert match or alive, self.log
            return match
        return until(found)

    def port(self, listener="http"):
        return int(self.logged(listener + r" listening on \S+:(\d+)\s")[1])

    def connect(self, listener="http", tls=None):
        client = Client(self.port(listener), tls)
        self.case.addCleanup(client.close)
        return client

    def call(self, *args, listener="http", **kwargs):
        with contextlib.closing(Client(self.port(listener))) as client:
            return client.call(*args, **kwargs)

    def metric(self, name):
        text = self.call("/metrics", method="GET", listener="admin").body.decode()
        return int(re.search(f"^weir_{name} (\\d+)$", text, re.MULTILINE)[1])

    def await_metric(self, name, value):
        until(lambda: self.metric(name) == value)

    def tasks(self):
        return list(Path(f"/proc/{self.process.pid}/task").iterdir())

    def stop(self, how=signal.SIGTERM):
        """A sanitizer's finding changes the exit code, so every test checks it."""
        self.process.send_signal(how)
        try:
            self.case.assertEqual(self.process.wait(PATIENCE), self.expected_exit, self.log)
        finally:
            self.process.kill()

    def crash(self):
        self.expected_exit = -signal.SIGKILL
        self.stop(signal.SIGKILL)


class ServerTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.rules = self.write("rules.yaml", RULES)

    def write(self, name, text):
        draft = self.folder / "draft"
        draft.write_text(text, encoding="utf-8")
        return draft.replace(self.folder / name)

    def launch(self, *flags, env=None, wrapper=()):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
        own = {"HOME": str(self.folder), "XDG_STATE_HOME": str(self.folder / "state"), "WEIR_THREADS": "2",
               "WEIR_HTTP": "127.0.0.1:0", "WEIR_ADMIN": "127.0.0.1:0"}
        return Server(self, [*wrapper, WEIR, "serve", self.rules, *flags], {**inherited, **own, **(env or {})})

    def serve(self, *flags, rules=None, **options):
        if rules:
            self.write("rules.yaml", rules)
        server = self.launch(*flags, **options)
        server.port()
        return server

    def assert_will_not_start(self, flags, exit_code, cause, **options):
        server = self.launch(*flags, **options)
        server.expected_exit = exit_code
        self.assertEqual(server.process.wait(PATIENCE), exit_code, server.log)
        self.assertIn(cause, server.log)
        self.assertNotIn("listening", server.log)
        return server.log

    def assert_problem(self, reply, status, cause):
        self.assertEqual((reply.status, reply.headers["Content-Type"]), (status, "application/problem+json"),
                         reply.body)
        self.assertEqual(reply.json["status"], status)
        self.assertIn(cause, reply.json["detail"])

    def admitted(self, server, tries, target="/v1/acquire/hourly?user=a"):
        return sum(server.call(target).status == 200 for _ in range(tries))
