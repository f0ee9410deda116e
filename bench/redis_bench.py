#!/usr/bin/env python3
"""Compares weir on Redis with the usual hand-written Lua, in operations for each second of Redis's CPU time.

Redis has one core. `weir serve` and wrk share another, and this program has it for the peers' turns. It takes about
four minutes, and prints the tables of docs/performance.md.
"""
import argparse
import contextlib
import itertools
import json
import os
import re
import resource
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from harness import Process, Traffic, free_port, run_on, running, start_cluster, start_redis, wrk_counts
from redis_peer import PeerClient
from redis_rows import POLICIES, SIZING, TABLES, Row, bucket, hot
from redis_servers import Redis, Weir

PEER_TURN = 20_000  # operations
REQUESTS = 120_000  # that wrk is given for a turn, which is more than it can send with an id
WORDS = (f"{number * 0x9E3779B97F4A7C15 % 2 ** 64:016x}" for number in itertools.count())


@dataclass
class Tally:
    operations: float = 0
    cpu_seconds: float = 0
    calls: int = 0
    bytes: int = 0
    weir_seconds: float = 0

    @property
    def rate(self) -> float:
        return self.operations / self.cpu_seconds


def batch_of(row: Row, numbers: Iterable[int]) -> str:
    policy = re.split("[/?]", row.target)[1]
    return json.dumps([{"policy": policy.format(policy=number % 1000), "attrs": {"k": row.key(number)}}
                       for number in numbers])


def request_of(row: Row) -> str:
    if row.batch > 1:
        return "/v1/batch " + batch_of(row, (row.pick() for _ in range(row.batch)))
    number = row.pick()
    target = row.target.format(policy=number % 1000, word=next(WORDS))
    return f"/v1/{target}{'&' if '?' in target else '?'}k={row.key(number)}"


class Deployment:
    """One weir server on one Redis or a Cluster."""

    def __init__(self, stack: contextlib.ExitStack, args: argparse.Namespace, primaries: list[Redis]) -> None:
        self.folder, self.core, self.rounds, self.primaries = args.folder, args.core, args.rounds, primaries
        self.weir = Weir(free_port(), free_port(), primaries)
        self.peer = PeerClient(primaries)
        rules = self.folder / "rules.yaml"
        rules.write_text(f"redis: {{timeout: 5s, hash_tags: {args.hash_tags}}}\n{POLICIES}")
        store = f"redis{'+cluster' if primaries[1:] else ''}://127.0.0.1:{primaries[0].port}"
        command = [str(args.build.resolve() / "weir"), "serve", str(rules), "--http", str(self.weir.port),
                   "--admin", str(self.weir.admin_port), "--store", store, "--max-connections", "14000"]
        pid = stack.enter_context(running(command, self.weir.port, self.folder, self.core))
        self.process = Process(pid, self.weir.port)

    def post(self, target: str, bodies: Iterable[str]) -> None:
        with contextlib.closing(HTTPConnection("127.0.0.1", self.weir.port, timeout=60)) as connection:
            for body in bodies:
                connection.request("POST", target, body)
                if b'"allowed"' not in (answer := connection.getresponse().read()):
                    sys.exit(answer.decode())

    def flush(self) -> None:
        for redis in self.primaries:
            redis.command("FLUSHALL")

    def make_keys(self, row: Row) -> None:
        self.flush()
        parts = [range(first, min(first + 500, row.keys)) for first in range(0, row.keys, 500)]
        self.post("/v1/batch", (batch_of(row, part) for part in parts))
        fill = row.peer_fill or row.peer
        self.peer.send(self.peer.prepare(command for number in range(row.keys)
                                         for command in fill(row.key(number), next(WORDS))))

    def add_traffic(self, tally: Tally, sign: int) -> None:
        info = "".join(redis.command("INFO", "everything") for redis in self.primaries)
        tally.calls += sign * sum(map(int, re.findall(r"evalsha:calls=(\d+)", info)))
        tally.bytes += sign * sum(map(int, re.findall(r"total_net_(?:input|output)_bytes:(\d+)", info)))

    def measure(self, tally: Tally, drive: Callable[[], float]) -> None:
        self.add_traffic(tally, -1)
        self.process.new_cpu_seconds()
        tally.cpu_seconds -= sum(redis.cpu_seconds() for redis in self.primaries)
        tally.operations += drive()
        tally.cpu_seconds += sum(redis.cpu_seconds() for redis in self.primaries)
        tally.weir_seconds += self.process.new_cpu_seconds()
        self.add_traffic(tally, 1)

    def ask_weir(self, row: Row) -> float:
        report = run_on(self.core, [
            "wrk", "-t1", f"-c{row.callers}", f"-d{row.seconds}s", "--timeout", "60s", "-s",
            str(Path(__file__).with_name("redis_load.lua")), f"http://127.0.0.1:{self.weir.port}", "--",
            str(self.folder / "requests"), *(["/v1/" + row.follow_up] if row.follow_up else [])])
        answered, refused = wrk_counts(report)
        if abs(refused - (answered if row.refused else 0)) > answered / 1000:
            sys.exit(f"{row.name}: {refused} of {answered} requests were refused")
        return answered * row.batch / row.requests

    def take_turns(self, row: Row, ours: Tally, theirs: Tally) -> None:
        count = min(REQUESTS, 1000 * row.keys) // row.batch
        (self.folder / "requests").write_text("".join(request_of(row) + "\n" for _ in range(count)))
        commands = self.peer.prepare(command for _ in range(PEER_TURN)
                                     for command in row.peer(row.key(row.pick()), next(WORDS)))

        def ask_peer() -> float:
            self.peer.send(commands)
            return PEER_TURN
        self.measure(theirs, ask_peer)
        self.measure(ours, lambda: self.ask_weir(row))

    def race(self, row: Row) -> tuple[Tally, Tally]:
        ours, theirs = Tally(), Tally()
        self.make_keys(row)
        for _ in range(self.rounds * (2 if row.goal else 1)):
            self.take_turns(row, ours, theirs)
        self.weir.check_not_degraded()
        return ours, theirs

    def compare(self, row: Row) -> list[str]:
        """weir's rate, how many operations went in a call, the peer's rate, and the ratio."""
        ours, theirs = self.race(row)
        ratio = ours.rate / theirs.rate
        goal = row.goal if len(self.primaries) == 1 else None
        verdict = f"{ratio:.{0 if ratio >= 10 else 2 if goal or ratio < 0.1 else 1}f}x"
        if goal:
            verdict = f"{verdict if ratio >= goal else f'**{verdict}**'}, goal {goal}x"
        return [figure(ours.rate), figure(ours.operations / ours.calls, 2), figure(theirs.rate), verdict]

    def compare_lone_callers(self) -> None:
        ours, theirs = [], []
        for _ in range(3):
            url = f"http://127.0.0.1:{self.weir.port}/v1/acquire/hot"
            ours.append(1e6 / Traffic("hot").send(url, self.folder, self.core, 1, 1)[0])
            report = run_on(self.core, ["redis-benchmark", "-p", str(self.primaries[0].port), "--csv", "-c", "1",
                                        "-n", "10000", "EVALSHA", self.peer.digests["bucket"], "1", *hot()[0][1:]])
            theirs.append(1e6 / float(report.splitlines()[-1].split(",")[1].strip('"')))
        self.weir.check_not_degraded()
        our, their = statistics.median(ours), statistics.median(theirs)
        print(f"A lone HTTP caller takes {our:.0f} µs, and the peer's {their:.0f}: {our / their:.2f}x.")

    def compare_memory(self) -> None:
        self.flush()
        [redis] = self.primaries
        self.post("/v1/acquire/bucket?k=user:1000000", [""])
        [key] = redis.command("KEYS", "*bucket*").splitlines()
        ours = redis.command("MEMORY", "USAGE", key)
        redis.command("DEL", key)
        self.peer.send(self.peer.prepare(2 * bucket(key)))  # the second leaves a fraction of a token, as use does
        print(f"A bucket takes {ours} bytes, and the peer's {redis.command('MEMORY', 'USAGE', key)}.", flush=True)


def figure(number: float, digits: int = 3) -> str:
    return f"{float(f'{number:.{digits}g}'):,.10g}"


def print_table(title: str, rows: list[Row], alone: Deployment, cluster: Deployment | None) -> None:
    columns = ["One Redis", "In a call", "Peer", "Ratio", "Cluster", "In a call", "Peer", "Ratio"]
    print(f"\n| {title} | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for row in rows:
        cells = alone.compare(row) + (cluster.compare(row) if cluster and row.on_cluster else 4 * [""])
        print(f"| {row.name} | {' | '.join(cells)} |".replace("|  ", "| "), flush=True)


def print_sizing(cluster: Deployment) -> None:
    print("\n| On the Cluster | In a call | For a CPU-second of Redis | Of weir | Bytes to and from Redis |")
    print("|---|---|---|---|---|")
    for row in SIZING:
        ours, _ = cluster.race(row)
        cells = [figure(ours.operations / ours.calls, 2), figure(ours.rate),
                 figure(ours.operations / ours.weir_seconds), figure(ours.bytes / ours.operations, 2)]
        print(f"| {row.name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that has weir and weir_redis_bench")
    parser.add_argument("words", nargs="*", default=[""], help="runs only the rows whose names hold one of these")
    parser.add_argument("--rounds", type=int, default=1, help="turns for each figure; twice this for a goal")
    parser.add_argument("--no-cluster", action="store_true")
    parser.add_argument("--hash-tags", type=int, default=64)
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2 or not all(map(shutil.which, ["redis-server", "redis-benchmark", "wrk"])):
        sys.exit("this needs two cores, Redis and wrk")
    args.core = cores[-1]
    os.sched_setaffinity(0, [args.core])
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    def wanted(name: str) -> bool:
        return any(word in name for word in args.words)

    with contextlib.ExitStack() as stack:
        args.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        alone = Deployment(stack, args, [Redis(start_redis(stack, args.folder, cores[0]).port)])
        primaries = [] if args.no_cluster else [Redis(port) for port in start_cluster(stack, args.folder, cores[0])]
        cluster = Deployment(stack, args, primaries) if primaries else None
        for title, rows in TABLES.items():
            if chosen := [row for row in rows if wanted(f"{title}: {row.name}")]:
                print_table(title, chosen, alone, cluster)
        if cluster and wanted("sizing"):
            print_sizing(cluster)
        print()
        if wanted("a lone HTTP caller"):
            alone.compare_lone_callers()
        if wanted("memory"):
            alone.compare_memory()
        if wanted("library"):
            print(run_on(args.core, [str(args.build / "weir_redis_bench"), str(alone.primaries[0].port),
                                     alone.peer.digests["bucket"]]))


if __name__ == "__main__":
    main()
