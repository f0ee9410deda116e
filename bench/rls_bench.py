#!/usr/bin/env python3
"""Compares Envoy's rate limit service in `weir serve` with a grpc++ server that only returns a constant, in calls
for each second of the server's CPU time. Then it times weir's answers at half of its full load.

Both servers run on one core and the load on another, over loopback, with 4 connections of 32 streams and 100,000
live keys. The runs take turns, so that drift in the machine's speed falls on both. It takes about half a minute.
"""
import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import free_port, running
from http_bench import Server

RATIO_GOAL = 4
P99_GOAL_US = 2000

CONFIG = """domain: admit
descriptors: [{key: k, rate_limit: {unit: year, requests_per_unit: 1000000}}]
---
domain: refuse
descriptors: [{key: k, rate_limit: {unit: year, requests_per_unit: 1}}]
"""
RULES = "policies: {policy: {limits: {user: {token_bucket: 1/s, burst: 1000000, per: k}}}}"


@dataclass
class Load:
    command: list[str]
    server: Server
    domain: str
    calls: int = 0
    cpu_seconds: float = 0

    def drive(self, seconds: int, rate: int = 0) -> list[int]:
        """Calls, those over their limit, and the median and p99 in microseconds."""
        command = [*self.command, str(self.server.port), self.domain, str(seconds), str(rate)]
        report = subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=60).stdout
        return [int(word) for word in report.split()]

    def measure(self) -> None:
        calls, over, *_ = self.drive(1)
        if over != (calls if self.domain == "refuse" else 0):
            sys.exit(f"{self.domain}: {over} of {calls} calls were over their limit")
        self.calls += calls
        self.cpu_seconds += self.server.new_cpu_seconds()

    @property
    def rate(self) -> float:
        return self.calls / self.cpu_seconds


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def compare(peer: Load, ours: dict[str, Load], rounds: int) -> None:
    for load in peer, *ours.values():
        load.drive(2)  # makes every key
        load.server.new_cpu_seconds()
    for _ in range(rounds):
        for load in peer, *ours.values():
            load.measure()
    print(f"{'RLS calls per CPU-second':32}{'weir':>12}{'grpc++':>12}{'ratio':>9}{'goal':>7}")
    for name, load in ours.items():
        ratio = load.rate / peer.rate
        print(f"{name:32}{load.rate:12,.0f}{peer.rate:12,.0f}{ratio:8.2f}x{RATIO_GOAL:6}x ",
              verdict(ratio >= RATIO_GOAL))

    load = next(iter(ours.values()))
    half = load.calls // rounds // 2
    runs = [load.drive(1, half) for _ in range(rounds)]
    median, p99 = (statistics.median(run[column] for run in runs) for column in (2, 3))
    print(f"At half load, {half:,} calls a second: median {median:.0f} us, p99 {p99:.0f} us "
          f"(worst round {max(run[3] for run in runs)} us), goal {P99_GOAL_US} us  {verdict(p99 < P99_GOAL_US)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the binary")
    parser.add_argument("tools", type=Path, help="the folder that holds rls_load and rls_peer")
    parser.add_argument("--rounds", type=int, default=5, help="each takes about 5 s")
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("this needs two cores")

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "envoy.yaml").write_text(CONFIG)
        (folder / "rules.yaml").write_text(RULES)

        def start(*command: str) -> Server:
            port = free_port()
            pid = stack.enter_context(running([*command, str(port)], port, folder, cores[0]))
            return Server(pid, port, "POST", "")

        peer = start(str(args.tools.resolve() / "rls_peer"))
        weir = start(str(args.weir.resolve()),
                     *"serve rules.yaml --envoy-config envoy.yaml --http off --admin off --grpc".split())
        driver = ["taskset", "-c", str(cores[-1]), str(args.tools / "rls_load")]
        rows = {"imported, admitted": "admit", "imported, refused": "refuse", "policy, admitted": "policy"}
        compare(Load(driver, peer, "admit"), {name: Load(driver, weir, domain) for name, domain in rows.items()},
                args.rounds)


if __name__ == "__main__":
    main()
