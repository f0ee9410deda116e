#!/usr/bin/env python3
"""Compares the gateway with nginx's limit_req and proxy_pass, in requests for each second of the proxy's CPU time.

Both proxies run on one core, and wrk and an nginx that plays the application on another, over loopback, with 50
connections and 100,000 live keys. The runs take turns. It takes about a minute.
"""
import argparse
import contextlib
import os
import socket
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from harness import Process, Traffic, cores_and_nginx, free_port, running, verdict

MEGABYTE = 1_000_000
STREAM = 1000 * MEGABYTE

RULES = """policies:
  admit: {limits: {user: {token_bucket: 1/s, burst: 1000000, per: k}}}
routes:
  - {path: /echo, policy: admit, attrs: {k: query.k}, upstream: "http://127.0.0.1:%d"}
  - {policy: admit, attrs: {k: query.k}, upstream: "http://127.0.0.1:%d"}
"""

NGINX = """daemon off; master_process off; pid %s.pid; error_log stderr warn; events {}
http {
  access_log off; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  %s
}
"""

APPLICATION = "server { listen 127.0.0.1:%d; root .; sendfile on; location = /small { empty_gif; } }"

# With its defaults it would read 4 KiB at a time, and write large responses to temporary files.
PROXY = """limit_req_zone $arg_k zone=admit:64m rate=1r/s;
  upstream application { server 127.0.0.1:%d; keepalive 64; keepalive_requests 1000000000; }
  server {
    listen 127.0.0.1:%d;
    location / {
      limit_req zone=admit burst=1000000 nodelay;
      proxy_pass http://application;
      proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Proto $scheme;
      proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k;
    }
  }"""


@dataclass
class Score:
    proxy: Process
    requests: int = 0
    cpu_seconds: float = 0
    seconds: float = 0

    def measure(self, path: str, folder: Path, core: int, seconds: int) -> None:
        began = time.monotonic()
        url = f"http://127.0.0.1:{self.proxy.port}{path}"
        answered, refused = Traffic("", "GET").send(url, folder, core, connections=50, seconds=seconds)
        if refused:
            sys.exit(f"{url}: {refused} of {answered} requests failed")
        self.requests += answered
        self.cpu_seconds += self.proxy.new_cpu_seconds()
        self.seconds += time.monotonic() - began

    @property
    def rate(self) -> float:
        return self.requests / self.cpu_seconds


def compare(weir: Process, nginx: Process, rounds: int, folder: Path, core: int) -> None:
    for proxy in weir, nginx:
        Score(proxy).measure("/small", folder, core, 3)  # makes every key
    for name, path, goal in ("small replies", "/small", 1.2), ("1 MB bodies", "/large", 1):
        ours, theirs = Score(weir), Score(nginx)
        for _ in range(rounds):
            for score in theirs, ours:
                score.measure(path, folder, core, 2)
        print(f"{name:32}{ours.rate:12,.0f}{theirs.rate:12,.0f}{verdict(ours.rate / theirs.rate, goal)}")
        our_pace, their_pace = ours.requests / ours.seconds, theirs.requests / theirs.seconds
        print(f"{'  by the clock':32}{our_pace:12,.0f}{their_pace:12,.0f}{verdict(our_pace / their_pace, None)}",
              flush=True)


def echo(listener: socket.socket) -> None:
    """Reads a request's whole body, and then sends as much back."""
    with listener.accept()[0] as connection, connection.makefile("rb") as stream:
        while stream.readline().strip():
            pass
        received = sum(len(stream.read(MEGABYTE)) for _ in range(STREAM // MEGABYTE))
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % received)
        for _ in range(received // MEGABYTE):
            connection.sendall(bytes(MEGABYTE))


def stream(weir: Process, listener: socket.socket) -> None:
    threading.Thread(target=echo, args=(listener,), daemon=True).start()
    before = weir.resident_kib()
    with contextlib.closing(HTTPConnection("127.0.0.1", weir.port, timeout=60)) as connection:
        blocks = (bytes(MEGABYTE) for _ in range(STREAM // MEGABYTE))
        connection.request("PUT", "/echo?k=1", blocks, {"Content-Length": str(STREAM)})
        reply = connection.getresponse()
        time.sleep(1)  # a proxy with no back-pressure would now take it all in
        received = sum(len(block) for block in iter(lambda: reply.read(MEGABYTE), b""))
    if received != STREAM:
        sys.exit(f"{received} bytes came back")
    growth = (weir.resident_kib("VmHWM") - before) / 1024
    print(f"1 GB up and 1 GB down: memory grew by {growth:.1f} MiB at most  {'met' if growth < 8 else 'MISSED'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the binary")
    parser.add_argument("--rounds", type=int, default=5, help="each takes about 9 s")
    args = parser.parse_args()
    cores, nginx_binary = cores_and_nginx()

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "large").write_bytes(os.urandom(MEGABYTE))

        def start(command: list[str], port: int, core: int) -> Process:
            return Process(stack.enter_context(running(command, port, folder, core)), port)

        def start_nginx(name: str, server: str, port: int, core: int) -> Process:
            (folder / name).write_text(NGINX % (name, server))
            return start([str(nginx_binary), "-e", "stderr", "-p", str(folder), "-c", name], port, core)

        port = free_port()
        application = start_nginx("application", APPLICATION % port, port, cores[-1])
        port = free_port()
        nginx = start_nginx("proxy", PROXY % (application.port, port), port, cores[0])

        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        (folder / "rules.yaml").write_text(RULES % (listener.getsockname()[1], application.port))
        port = free_port()
        weir = start([str(args.weir.resolve()), "serve", "rules.yaml", "--gateway", str(port), "--http", "off",
                      "--admin", "0"], port, cores[0])

        stream(weir, listener)
        print(f"{'Proxied requests per CPU-second':32}{'weir':>12}{'nginx':>12}{'ratio':>9}{'goal':>7}")
        compare(weir, nginx, args.rounds, folder, cores[-1])


if __name__ == "__main__":
    main()
