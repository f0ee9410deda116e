#!/usr/bin/env python3
"""Compares `weir serve` with nginx's limit_req, in decisions for each second of the server's CPU time.

Both servers run on one core and wrk on another, over loopback, with 50 connections and 100,000 live keys.
The runs take turns, so that drift in the machine's speed falls on both. It takes about a minute.
"""
import argparse
import contextlib
import json
import sys
import tempfile
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from harness import Process, Traffic, cores_and_nginx, free_port, running, verdict

PIPELINE = 16
BATCH = 100

RULES = """policies:
  admit: {limits: {user: {token_bucket: 1/s, burst: 1000000, per: k}}}
  refuse: {limits: {user: {token_bucket: 1/min, per: k}}}
routes:
  - {path: /admit, policy: admit, attrs: {k: query.k}}
  - {path: /refuse, policy: refuse, attrs: {k: query.k}}
"""

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr warn; events {}
http {
  access_log off; keepalive_requests 1000000000; limit_req_status 429; limit_req_log_level info;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  limit_req_zone $arg_k zone=admit:64m rate=1r/s;
  limit_req_zone $arg_k zone=refuse:64m rate=1r/m;
  server {
    listen 127.0.0.1:%d;
    location = /admit { limit_req zone=admit burst=1000000 nodelay; empty_gif; }
    location = /refuse { limit_req zone=refuse; empty_gif; }
  }
}
"""


@dataclass
class Server(Process):
    method: str
    prefix: str


@dataclass
class Load:
    server: Server
    policy: str
    pipeline: int = 1
    batch: int = 1
    forwarded: bool = False
    decisions: int = 0
    cpu_seconds: float = 0

    def drive(self, folder: Path, core: int, seconds: int) -> tuple[int, int]:
        path = "/v1/auth" if self.forwarded else self.server.prefix + self.policy
        traffic = Traffic(self.policy, self.server.method, self.pipeline, self.batch)
        url = f"http://127.0.0.1:{self.server.port}{path}"
        return traffic.send(url, folder, core, connections=50, seconds=seconds)

    def measure(self, folder: Path, core: int) -> None:
        answered, refused = self.drive(folder, core, 1)
        self.decisions += answered * self.batch
        self.cpu_seconds += self.server.new_cpu_seconds()
        expected = answered if self.policy == "refuse" and self.batch == 1 else 0
        if abs(refused - expected) > expected / 10:  # once a minute each key has a permit again
            sys.exit(f"{self}: {refused} of {answered} requests were refused")

    @property
    def rate(self) -> float:
        return self.decisions / self.cpu_seconds


def check_batch(weir: Server, policy: str) -> None:
    """wrk sees only a batch's status, which says nothing of its items."""
    with contextlib.closing(HTTPConnection("127.0.0.1", weir.port, timeout=10)) as connection:
        connection.request("POST", "/v1/batch", json.dumps([{"policy": policy, "attrs": {"k": "user:1000000"}}]))
        [answer] = json.load(connection.getresponse())
    if answer.get("reason") != {"admit": None, "refuse": "rate"}[policy] or "error" in answer:
        sys.exit(f"a batch for {policy} was answered {answer}")


def compare(nginx: Server, weir: Server, policy: str, rounds: int, folder: Path, core: int) -> None:
    plain, their_plain = Load(weir, policy), Load(nginx, policy)
    piped, their_piped = Load(weir, policy, pipeline=PIPELINE), Load(nginx, policy, pipeline=PIPELINE)
    batched, forwarded = Load(weir, policy, batch=BATCH), Load(weir, policy, forwarded=True)
    for load in piped, their_piped:
        load.drive(folder, core, 2)  # makes every key
        load.server.new_cpu_seconds()
    check_batch(weir, policy)
    for _ in range(rounds):
        for load in their_plain, plain, their_piped, piped, batched, forwarded:
            load.measure(folder, core)

    for name, ours, theirs, goal in [
        ("one at a time", plain, their_plain, 1.2),
        (f"pipelined by {PIPELINE}", piped, their_plain, 8),
        ("  nginx pipelined too", piped, their_piped, None),
        (f"batches of {BATCH}", batched, their_plain, 15),
        ("forward-auth", forwarded, their_plain, None),
    ]:
        ratio = ours.rate / theirs.rate
        print(f"{policy:8}{name:24}{ours.rate:12,.0f}{theirs.rate:12,.0f}{verdict(ratio, goal)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the binary")
    parser.add_argument("--rounds", type=int, default=4, help="each takes about 14 s")
    args = parser.parse_args()
    cores, nginx_binary = cores_and_nginx()

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "rules.yaml").write_text(RULES)

        port = free_port()
        (folder / "nginx.conf").write_text(NGINX % port)
        command = [nginx_binary, "-e", "stderr", "-p", str(folder), "-c", "nginx.conf"]
        nginx = Server(stack.enter_context(running(command, port, folder, cores[0])), port, "GET", "/")

        port = free_port()
        command = [str(args.weir.resolve()), "serve", "rules.yaml", "--http", str(port), "--admin", "0"]
        weir = Server(stack.enter_context(running(command, port, folder, cores[0])), port, "POST", "/v1/acquire/")

        print(f"{'HTTP decisions per CPU-second':32}{'weir':>12}{'nginx':>12}{'ratio':>9}{'goal':>7}")
        for policy in "admit", "refuse":
            compare(nginx, weir, policy, args.rounds, folder, cores[-1])


if __name__ == "__main__":
    main()
