#!/usr/bin/env python3
"""Compares CL.THROTTLE in `weir serve` with a Lua GCRA in Redis, in decisions for each second of CPU time.

Both servers run on one core and redis-benchmark on another, over loopback, with 50 connections and 100,000 keys.
The runs take turns, so that drift in the machine's speed falls on both. It takes about 40 s.
"""
import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import Process, free_port, redis_cli, running, start_redis, verdict
from http_bench import RULES

KEYS = 100_000
PIPELINE = 32

# max_burst, count and period. Either way a key stays live for the whole run.
LIMITS = {"admit": ["1000000", "1", "60"], "refuse": ["0", "1", "3600"]}

# The arguments and the reply of CL.THROTTLE, with three calls to admit and two to refuse. Times are microseconds.
GCRA = """
local limit, interval = ARGV[1] + 1, ARGV[3] * 1e6 / ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local backlog = math.max((redis.call('GET', KEYS[1]) or now) - now, 0)
local room = limit * interval - backlog
if room < interval then
  return {1, limit, 0, math.ceil((interval - room) / 1e6), math.ceil(backlog / 1e6)}
end
backlog = backlog + interval
redis.call('SET', KEYS[1], string.format('%d', now + backlog), 'PX', string.format('%d', backlog / 1000 + 1))
return {0, limit, room / interval - 1, -1, math.ceil(backlog / 1e6)}
"""


@dataclass
class Server(Process):
    command: list[str]


@dataclass
class Load:
    server: Server
    limit: str
    pipeline: int
    requests: int
    decisions: int = 0
    cpu_seconds: float = 0

    def command(self, key: str) -> list[str]:
        return [*self.server.command, f"{self.limit}:{key}", *LIMITS[self.limit]]

    def drive(self, core: int) -> None:
        """redis-benchmark fails at the first error reply."""
        options = ["-q", "-p", self.server.port, "-c", 50, "-P", self.pipeline, "-n", self.requests, "-r", KEYS]
        subprocess.run(["taskset", "-c", str(core), "redis-benchmark", *map(str, options),
                        *self.command("__rand_int__")], check=True, capture_output=True, timeout=60)

    def prepare(self, core: int) -> None:
        """Makes nearly every key, and checks the verdict, which redis-benchmark does not look at."""
        self.drive(core)
        replies = [redis_cli(self.server.port, *self.command(f"{0:012}")).split() for _ in range(2)]
        if replies[1][0] != {"admit": "0", "refuse": "1"}[self.limit]:
            sys.exit(f"{self} was answered {replies}")
        self.server.new_cpu_seconds()

    def measure(self, core: int) -> None:
        self.drive(core)
        self.decisions += self.requests
        self.cpu_seconds += self.server.new_cpu_seconds()

    @property
    def rate(self) -> float:
        return self.decisions / self.cpu_seconds


def compare(redis: Server, weir: Server, limit: str, rounds: int, core: int) -> None:
    plain, their_plain = Load(weir, limit, 1, 100_000), Load(redis, limit, 1, 100_000)
    piped, their_piped = Load(weir, limit, PIPELINE, 1_600_000), Load(redis, limit, PIPELINE, 240_000)
    for load in piped, their_piped, their_piped:
        load.prepare(core)
    for _ in range(rounds):
        for load in their_plain, plain, their_piped, piped:
            load.measure(core)

    for name, ours, theirs, goal in [("one at a time", plain, their_plain, 1.4),
                                     (f"pipelined by {PIPELINE}", piped, their_piped, 6)]:
        print(f"{limit:8}{name:24}{ours.rate:12,.0f}{theirs.rate:12,.0f}{verdict(ours.rate / theirs.rate, goal)}",
              flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the binary")
    parser.add_argument("--rounds", type=int, default=4, help="each takes about 8 s")
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2 or not all(map(shutil.which, ["redis-server", "redis-benchmark", "redis-cli"])):
        sys.exit("this needs two cores, redis-server, redis-benchmark and redis-cli")

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "rules.yaml").write_text(RULES)

        peer = start_redis(stack, folder, cores[0])
        redis = Server(peer.pid, peer.port, ["EVALSHA", redis_cli(peer.port, "SCRIPT", "LOAD", GCRA), "1"])

        port = free_port()
        command = [str(args.weir.resolve()), "serve", "rules.yaml", f"--resp={port}", "--http=0", "--admin=0"]
        weir = Server(stack.enter_context(running(command, port, folder, cores[0])), port, ["CL.THROTTLE"])

        print(f"{'CL.THROTTLE per CPU-second':32}{'weir':>12}{'Redis':>12}{'ratio':>9}{'goal':>7}")
        for limit in LIMITS:
            compare(redis, weir, limit, args.rounds, cores[-1])


if __name__ == "__main__":
    main()
