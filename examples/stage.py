"""What the Python examples share: real servers on free loopback ports, and just enough HTTP to talk to them."""
import asyncio
import bisect
import contextlib
import http.server
import json
import os
import re
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

EXAMPLES = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("WEIR_BUILD", EXAMPLES.parent / "build/release")).resolve()
PATIENCE = 60
SO_TIMESTAMPNS = 35


@dataclass
class Call:
    path: str
    at: float  # when it arrived, on time.time()'s clock


@dataclass
class Reply:
    status: int
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class StandIn(http.server.ThreadingHTTPServer):
    """A service that gives each POST to `answer`, on a thread for each connection."""
    request_queue_size = 1024

    def __init__(self, answer: Callable[[Call], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.answer = answer


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: StandIn

    def handle_one_request(self) -> None:
        """Takes the time of arrival from the kernel, since this thread may be late."""
        self.close_connection = True
        with contextlib.suppress(ConnectionError):
            stamps = self.connection.recvmsg(1, 64, socket.MSG_PEEK)[1]
            seconds, nanoseconds = struct.unpack("ll", stamps[0][2]) if stamps else (time.time(), 0)
            self.arrived = seconds + nanoseconds / 1e9
            super().handle_one_request()

    def do_POST(self) -> None:
        reply = self.server.answer(Call(self.path, self.arrived))
        head = f"HTTP/1.1 {reply.status} \r\nContent-Length: {len(reply.body)}\r\n\r\n"
        self.wfile.write(head.encode() + reply.body)


class Stage(contextlib.ExitStack):
    """Stops all that it started when its `with` block ends. Rules files read `env` as ${NAME}."""

    def __init__(self, **env: str) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.log = self.enter_context((self.folder / "log").open("a"))
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")} | env
        self.env["PATH"] += ":/usr/sbin"  # for nginx

    def failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{what}:\n{(self.folder / 'log').read_text()}")

    def start(self, *command: object, output: int | None = None) -> subprocess.Popen[str]:
        words = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
        process = self.enter_context(subprocess.Popen(words, cwd=self.folder, env=self.env, text=True,
                                                      stdout=output or self.log, stderr=self.log))
        self.callback(process.terminate)
        return process

    def output_of(self, process: subprocess.Popen[str]) -> str:
        output = process.communicate(timeout=PATIENCE)[0]
        if process.returncode != 0:
            raise self.failure("a program failed")
        return output

    def reserve_port(self) -> int:
        """Bound and not listening, the socket keeps the port from others and lets our server have it."""
        holder = self.enter_context(socket.socket())
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return int(holder.getsockname()[1])

    def serve(self, port: int, *command: object) -> int:
        process = self.start(*command)
        deadline = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                return port
            time.sleep(0.01)
        raise self.failure(f"{command[0]} did not start")

    def redis(self) -> None:
        port = self.reserve_port()
        self.serve(port, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
        self.env["REDIS_URL"] = f"redis://127.0.0.1:{port}"

    def weir(self, rules: str, listener: str) -> int:
        """Opens only that listener, and gives its port."""
        port = self.reserve_port()
        self.env |= {"WEIR_HTTP": "off", "WEIR_ADMIN": "off", "WEIR_STATE": "none", "WEIR_THREADS": "1"}
        return self.serve(port, BUILD / "weir", "serve", EXAMPLES / rules, listener, port)

    def nginx(self, config: str, upstream: int) -> int:
        port = self.reserve_port()
        ports = {":8080": f":{port}", ":8081": f":{upstream}"}
        text = re.sub(":808[01]", lambda old: ports[old[0]], (EXAMPLES / config).read_text())
        (self.folder / config).write_text(text)
        return self.serve(port, "nginx", "-p", self.folder, "-c", config, "-e", "stderr")

    def stand_in(self, answer: Callable[[Call], Reply]) -> str:
        """Gives its URL."""
        server = self.enter_context(StandIn(answer))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"


class Connection:
    """A kept-alive HTTP connection. Python's own client is too slow for a million requests."""

    def __init__(self, port: int) -> None:
        self.port = port

    async def __aenter__(self) -> Self:
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.writer.close()

    async def post(self, target: str, *headers: str) -> Reply:
        lines = [f"POST {target} HTTP/1.1", "Host: localhost", "Content-Length: 0", *headers, "", ""]
        self.writer.write("\r\n".join(lines).encode())
        head = await self.reader.readuntil(b"\r\n\r\n")
        [length] = re.findall(rb"\nContent-Length: (\d+)", head)
        return Reply(int(head[9:12]), await self.reader.readexactly(int(length)))


def most_within(times: list[float], seconds: float) -> int:
    """The most of these times that any period of that length holds."""
    times = sorted(times)
    return max(bisect.bisect_left(times, at + seconds) - index for index, at in enumerate(times))
