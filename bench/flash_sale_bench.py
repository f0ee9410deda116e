#!/usr/bin/env python3
"""Times the gateway on the rules of examples/flash_sale.yaml, with Redis as the store and no buyer coming twice.

weir has one core. Redis, wrk and an nginx that stands in for the shop share another. It takes about a minute.
"""
import argparse
import contextlib
import os
import re
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import Process, free_port, run_on, running, verdict
from redis_servers import Redis, Weir

BENCH = Path(__file__).resolve().parent
CONNECTIONS = 2000  # of which up to about 900 are queued
GOAL = 100_000

SHOP = """daemon off; master_process off; pid nginx.pid; error_log stderr warn; events {}
http {
  access_log off; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:%d; return 200 "bought it"; }
}
"""

# Each row's name, what it takes out of the rules, and its goal.
ROWS = [("as in the example", "", 1),
        ("with no wait", "wait: 3s", None),
        ("with no prefetch", ", prefetch: true", None)]


def send_crowd(port: int, core: int, seconds: int) -> tuple[int, int]:
    """How many requests were answered, and how many of them were refused."""
    report = run_on(core, ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s",
                           "-s", str(BENCH / "flash_sale.lua"), f"http://127.0.0.1:{port}"])
    counts = re.search(r"(\d+) requests in.*\n +Non-2xx or 3xx responses: (\d+)", report)
    if not counts:
        sys.exit(report)
    return int(counts[1]), int(counts[2])


def measure(binary: Path, rules: str, seconds: int, name: str, goal: int | None) -> None:
    other_core, *_, weir_core = sorted(os.sched_getaffinity(0))
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis, shop = Redis(free_port()), free_port()
        weir = Weir(free_port(), free_port(), [redis])
        (folder / "nginx.conf").write_text(SHOP % shop)
        (folder / "rules.yaml").write_text(rules.replace("${SHOP_URL}", f"http://127.0.0.1:{shop}"))
        for command, port in [(["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"], shop),
                              (["redis-server", "--bind", "127.0.0.1", "--port", str(redis.port), "--save", ""],
                               redis.port)]:
            stack.enter_context(running(command, port, folder, other_core))
        command = [str(binary), "serve", "rules.yaml", "--http", "off", "--admin", str(weir.admin_port),
                   "--gateway", str(weir.port), "--store", f"redis://127.0.0.1:{redis.port}"]
        process = Process(stack.enter_context(running(command, weir.port, folder, weir_core)), weir.port)

        process.new_cpu_seconds()
        redis_before, began = redis.cpu_seconds(), time.monotonic()
        answered, refused = send_crowd(weir.port, other_core, seconds)
        took, rate = time.monotonic() - began, answered / process.new_cpu_seconds()
        redis_rate = answered / (redis.cpu_seconds() - redis_before)
        weir.check_not_degraded()
    print(f"{name:20}{answered:11,}{answered - refused:9,}{answered / took:11,.0f}{redis_rate:13,.0f}{rate:12,.0f}"
          f"{verdict(rate / GOAL, goal) if goal else ''}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the binary")
    parser.add_argument("words", nargs="*", default=[""], help="runs only the rows whose names hold one of these")
    parser.add_argument("--seconds", type=int, default=15, help="for each row")
    args = parser.parse_args()
    if len(os.sched_getaffinity(0)) < 2 or not all(map(shutil.which, ["redis-server", "nginx", "wrk"])):
        sys.exit("this needs two cores, Redis, nginx and wrk")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    rules = (BENCH.parent / "examples/flash_sale.yaml").read_text()
    print(f"{'':51}{'for each CPU-second of':>25}\n"
          f"{'Flash sale':20}{'decisions':>11}{'allowed':>9}{'a second':>11}{'Redis':>13}{'weir':>12}")
    for name, left_out, goal in ROWS:
        if any(word in name for word in args.words):
            measure(args.weir.resolve(), rules.replace(left_out, ""), args.seconds, name, goal)


if __name__ == "__main__":
    main()
