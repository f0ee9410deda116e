#!/usr/bin/env python3
"""Compares weir on Redis with the usual Lua token bucket, in decisions for each second of Redis's CPU time.

Redis has one core. `weir serve` and wrk, with 256 connections, share another, and redis-benchmark has it for the
peer's turns. It takes about four minutes.
"""
import argparse
import contextlib
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from harness import Traffic, free_port, redis_cli, run_on, running, start_cluster, start_redis, verdict

CALLERS = 256
PIPELINE = 32
KEYS = 100_000

# Every limit but the flood's admits, and refills so slowly that its keys stay in Redis.
POLICIES = """policies:
  keys: {limits: {l: &bucket {token_bucket: 1/min, burst: 1000000, per: k}}}
  hot: {limits: {l: &hot {token_bucket: 1000/s, burst: 1000000000}}}
  prefetch: {limits: {l: {token_bucket: 1000/s, burst: 1000000000, prefetch: true}}}
  cold: {limits: {l: {token_bucket: 1/min, burst: 1000000, per: k, prefetch: true}}}
  flood: {limits: {l: {token_bucket: 1/min}}}
  leaky_bucket: {limits: {l: {leaky_bucket: 1000000/s, queue: 1000, per: k}}}
  fixed_window: {limits: {l: {fixed_window: 1000000/h, per: k}}}
  sliding_counter: {limits: {l: &counter {sliding_counter: 1000000/h, per: k}}}
  sliding_window: {limits: {l: {sliding_window: 1000000/h, per: k}}}
  warm_up: {limits: {l: {warm_up: 1000/s, over: 1s, per: k}}}
  concurrency: {limits: {l: {concurrency: 1000, per: k}}}
  four: {limits: {a: *bucket, b: *bucket, c: *counter, d: *hot}}
"""
ALGORITHMS = ["leaky_bucket", "fixed_window", "sliding_counter", "sliding_window", "warm_up", "concurrency"]

# The peer's key, tokens a second and burst, for the same limits.
PEER = {"keys": ["peer:keys:__rand_int__", "0.0166667", "1000000"],
        "hot": ["peer:hot", "1000", "1000000000"],
        "flood": ["peer:flood", "0.0166667", "1"]}


@dataclass
class Redis:
    port: int

    def command(self, *words: str) -> str:
        return redis_cli(self.port, *words)

    def cpu_seconds(self) -> float:
        return sum(map(float, re.findall(r"^used_cpu_(?:sys|user):([\d.]+)", self.command("INFO", "cpu"), re.M)))


@dataclass
class Weir:
    port: int
    admin_port: int
    primaries: list[Redis]

    def check_not_degraded(self) -> None:
        with contextlib.closing(HTTPConnection("127.0.0.1", self.admin_port, timeout=10)) as connection:
            connection.request("GET", "/metrics")
            metrics = connection.getresponse().read().decode()
        counts = re.findall(r"^weir_degraded_answers_total (\d+)", metrics, re.M)
        if counts != ["0"]:
            sys.exit(f"some answers were given without Redis: {counts}")


@dataclass
class Load:
    primaries: list[Redis]
    drive: Callable[[], int]  # gives the number of decisions
    decisions: int = 0
    cpu_seconds: float = 0

    def measure(self) -> None:
        before = sum(redis.cpu_seconds() for redis in self.primaries)
        self.decisions += self.drive()
        self.cpu_seconds += sum(redis.cpu_seconds() for redis in self.primaries) - before

    @property
    def rate(self) -> float:
        return self.decisions / self.cpu_seconds


class Bench:
    def __init__(self, stack: contextlib.ExitStack, binary: Path) -> None:
        cores = sorted(os.sched_getaffinity(0))
        self.redis_core, self.caller_core = cores[0], cores[-1]
        self.stack, self.binary = stack, binary
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.redis = Redis(start_redis(stack, self.folder, self.redis_core).port)
        self.sha = self.redis.command("SCRIPT", "LOAD", Path(__file__).with_name("peer_bucket.lua").read_text())
        self.weir = self.start_weir("redis", [self.redis])

    def start_weir(self, scheme: str, primaries: list[Redis], hash_tags: int = 64) -> Weir:
        weir = Weir(free_port(), free_port(), primaries)
        rules = self.folder / f"{weir.port}.yaml"
        rules.write_text(f"redis: {{timeout: 1s, hash_tags: {hash_tags}}}\n{POLICIES}")
        command = [str(self.binary), "serve", str(rules), "--http", str(weir.port),
                   "--admin", str(weir.admin_port), "--store", f"{scheme}://127.0.0.1:{primaries[0].port}"]
        self.stack.enter_context(running(command, weir.port, self.folder, self.caller_core))
        return weir

    def start_cluster(self, hash_tags: int) -> Weir:
        primaries = [Redis(port) for port in start_cluster(self.stack, self.folder, self.redis_core)]
        return self.start_weir("redis+cluster", primaries, hash_tags)

    def ours(self, policy: str, weir: Weir | None = None, batch: int = 1) -> Load:
        server = weir or self.weir

        def drive() -> int:
            url = f"http://127.0.0.1:{server.port}/v1/acquire/{policy}"
            answered, refused = Traffic(policy, batch=batch).send(url, self.folder, self.caller_core, CALLERS, 2)
            if abs(refused - (answered if policy == "flood" else 0)) > answered / 1000:
                sys.exit(f"{policy}: {refused} of {answered} requests were refused")
            server.check_not_degraded()
            return answered * batch
        return Load(server.primaries, drive)

    def call_peer(self, limit: str, *options: str) -> str:
        return run_on(self.caller_core, ["redis-benchmark", "-p", str(self.redis.port), "-r", str(KEYS), *options,
                                         "EVALSHA", self.sha, "1", *PEER[limit], "1"])

    def drive_peer(self, limit: str, requests: int = KEYS) -> int:
        self.call_peer(limit, "-q", "-n", str(requests), "-c", str(CALLERS // PIPELINE), "-P", str(PIPELINE))
        return requests

    def theirs(self, limit: str) -> Load:
        return Load([self.redis], partial(self.drive_peer, limit))

    def rows(self) -> list[tuple[str, Callable[[], Load], str, float | None]]:
        """Each row's name, its load, the peer's limit and the goal."""
        return [
            ("100,000 keys", partial(self.ours, "keys"), "keys", 2),
            ("one hot key", partial(self.ours, "hot"), "hot", 10),
            ("one hot key, prefetch", partial(self.ours, "prefetch"), "hot", 100),
            ("100,000 cold keys, prefetch", partial(self.ours, "cold"), "keys", None),
            ("a flood of refusals", partial(self.ours, "flood"), "flood", None),
            ("batches of 100", partial(self.ours, "keys", batch=100), "keys", None),
            *((name, partial(self.ours, name), "keys", None) for name in ALGORITHMS),
            ("a policy of four limits", partial(self.ours, "four"), "keys", None),
            ("Cluster, 64 hash tags", lambda: self.ours("keys", self.start_cluster(64)), "keys", None),
            ("Cluster, 6 hash tags", lambda: self.ours("keys", self.start_cluster(6)), "keys", None),
        ]

    def compare(self, name: str, ours: Load, limit: str, goal: float | None, rounds: int) -> None:
        theirs = self.theirs(limit)
        self.redis.command("FLUSHALL")
        self.drive_peer(limit, 2 * KEYS)  # makes most of the keys
        ours.drive()
        for _ in range(rounds):
            theirs.measure()
            ours.measure()
        ratio = ours.rate / theirs.rate
        print(f"{name:34}{ours.rate:12,.0f}{theirs.rate:12,.0f}{verdict(ratio, goal)}", flush=True)

    def compare_lone_callers(self) -> None:
        ours, theirs = [], []
        for _ in range(3):
            url = f"http://127.0.0.1:{self.weir.port}/v1/acquire/hot"
            ours.append(1e6 / Traffic("hot").send(url, self.folder, self.caller_core, 1, 1)[0])
            report = self.call_peer("hot", "--csv", "-c", "1", "-n", "20000")
            theirs.append(1e6 / float(report.splitlines()[-1].split(",")[1].strip('"')))
        self.weir.check_not_degraded()
        our, their = statistics.median(ours), statistics.median(theirs)
        print(f"{'a lone HTTP caller, microseconds':34}{our:12.1f}{their:12.1f}{verdict(our / their, None)}")

    def compare_memory(self) -> None:
        self.redis.command("FLUSHALL")
        with contextlib.closing(HTTPConnection("127.0.0.1", self.weir.port, timeout=10)) as connection:
            connection.request("POST", "/v1/acquire/keys?k=user:1000000")
            if not json.load(connection.getresponse())["allowed"]:
                sys.exit("a new key was refused")
        [key] = self.redis.command("KEYS", "*keys*").splitlines()
        ours = int(self.redis.command("MEMORY", "USAGE", key))
        self.redis.command("DEL", key)
        for _ in range(2):  # the second leaves a fraction of a token, as use does
            self.redis.command("EVALSHA", self.sha, "1", key, *PEER["keys"][1:], "1")
        theirs = int(self.redis.command("MEMORY", "USAGE", key))
        self.redis.command("DEL", key)
        print(f"{'memory, bytes for a bucket':34}{ours:12}{theirs:12}{verdict(theirs / ours, 1)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that has weir and weir_redis_bench")
    parser.add_argument("words", nargs="*", default=[""], help="runs only the rows whose names hold one of these")
    parser.add_argument("--rounds", type=int, default=2, help="each takes about 3 s a row")
    args = parser.parse_args()
    if len(os.sched_getaffinity(0)) < 2 or not all(map(shutil.which, ["redis-server", "redis-benchmark", "wrk"])):
        sys.exit("this needs two cores, Redis and wrk")

    def wanted(name: str) -> bool:
        return any(word in name for word in args.words)

    with contextlib.ExitStack() as stack:
        bench = Bench(stack, args.build.resolve() / "weir")
        print(f"{'Decisions per Redis CPU-second':34}{'weir':>12}{'Lua':>12}{'ratio':>9}{'goal':>7}")
        for name, load, limit, goal in bench.rows():
            if wanted(name):
                bench.compare(name, load(), limit, goal, args.rounds)
        if wanted("a lone HTTP caller"):
            bench.compare_lone_callers()
        if wanted("memory"):
            bench.compare_memory()
        if wanted("library"):
            command = [str(args.build / "weir_redis_bench"), str(bench.redis.port), bench.sha]
            print(run_on(bench.caller_core, command))


if __name__ == "__main__":
    main()
