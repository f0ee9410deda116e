#!/usr/bin/env python3
"""What counting decisions and hot keys costs `weir serve`, in decisions for each second of its CPU time.

Two servers, one with `--counting off`, share one core and get the loads of http_bench.py at the same time. The
kernel then interleaves them finely, since the machine's speed drifts from second to second by more than is being
measured. Each round starts both anew.
"""
import argparse
import contextlib
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import free_port, running
from http_bench import PIPELINE, RULES, Load, Server

GOAL = 0.05


def one_round(weir: Path, policy: str, order: list[str], cores: list[int]) -> dict[tuple[int, str], float]:
    """The rate for each depth of pipeline and each setting."""
    loads: dict[tuple[int, str], Load] = {}
    folders = {}
    with contextlib.ExitStack() as stack:
        for setting in order:
            folder = folders[setting] = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            (folder / "rules.yaml").write_text(RULES)
            port = free_port()
            command = [str(weir), "serve", "rules.yaml", "--http", str(port), "--admin", "0", "--state", "none",
                       "--counting", setting]
            pid = stack.enter_context(running(command, port, folder, cores[0]))
            server = Server(pid, port, "POST", "/v1/acquire/")
            loads |= {(depth, setting): Load(server, policy, pipeline=depth) for depth in (1, PIPELINE)}

        def make_keys(setting: str) -> None:
            loads[PIPELINE, setting].drive(folders[setting], cores[-1], 1)
            loads[PIPELINE, setting].server.new_cpu_seconds()

        def measure(depth: int, setting: str) -> None:
            loads[depth, setting].measure(folders[setting], cores[-1])

        with ThreadPoolExecutor(len(order)) as pool:
            list(pool.map(make_keys, order))
            for depth in [1, PIPELINE] * 2:
                list(pool.map(measure, [depth] * len(order), order))
    return {name: load.rate for name, load in loads.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the binary")
    parser.add_argument("--rounds", type=int, default=8, help="each takes about 14 s")
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("this needs two cores")

    print(f"{'Counting, per CPU-second':26}{'on':>11}{'off':>11}{'cost':>8}{'least':>8}{'most':>8}{'goal':>6}")
    for policy in "admit", "refuse":
        rounds = [one_round(args.weir.resolve(), policy, ["on", "off"] if turn % 2 else ["off", "on"], cores)
                  for turn in range(args.rounds)]
        for depth, name in (1, "one at a time"), (PIPELINE, f"pipelined by {PIPELINE}"):
            on, off = (statistics.median(rates[depth, setting] for rates in rounds) for setting in ("on", "off"))
            costs = [1 - rates[depth, "on"] / rates[depth, "off"] for rates in rounds]
            cost = statistics.median(costs)
            print(f"{policy:8}{name:18}{on:11,.0f}{off:11,.0f}{cost:8.1%}{min(costs):8.1%}{max(costs):8.1%}"
                  f"{GOAL:6.0%}  {'met' if cost < GOAL else 'MISSED'}", flush=True)


if __name__ == "__main__":
    main()
