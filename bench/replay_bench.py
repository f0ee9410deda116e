#!/usr/bin/python3
"""Times `weir replay` on one core against awk counting the same log by client: replay_bench.py WEIR [LINES]"""
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import verdict

ROUNDS = 3
START = 1_798_761_600
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0 Safari/537.36"
RULES = "policies:\n  site: {limits: {client: {token_bucket: 60/min, per: ip}}}\n"
ROUTES = RULES + "routes:\n  - {path: /static/**, policy: none}\n  - {path: /**, policy: site}\n"
COUNT_BY_CLIENT = "{ n[$1]++ } END { for (client in n) print n[client], client }"

# Each takes a time in three spellings, a client and a path.
FORMATS: dict[str, Callable[[int, str, str, str, str], str]] = {
    "log": lambda _, local, __, ip, path:
        f'{ip} - - [{local}] "GET {path} HTTP/1.1" 200 5120 "https://example.com/shop/" "{AGENT}"\n',
    "csv": lambda _, __, iso, ip, path: f"{iso},{ip},GET,{path},200\n",
    "events": lambda at, _, __, ip, ___: f'{{"at":{at},"attrs":{{"ip":"{ip}"}}}}\n',
    "json": lambda _, __, iso, ip, path:
        f'{{"time":"{iso}","remote_addr":"{ip}","method":"GET","uri":"{path}","status":200,"agent":"{AGENT}"}}\n',
}


def write_traffic(file: Path, kind: str, lines: int, per_second: int = 500, crowd: int = 20_000) -> None:
    """A few clients make most of the requests, and half the lines are up to a minute out of order."""
    chance = random.Random(1)
    clients = [f"10.{chance.randrange(256)}.{i >> 8}.{i & 255}" for i in range(crowd)]
    paths = [f"/{chance.choice(['shop/items', 'api/orders', 'static/images'])}/{i}?from=list" for i in range(999)]
    seconds = range(START, START + lines // per_second + 61)
    times = [(at, time.strftime("%d/%b/%Y:%T +0000", time.gmtime(at)), time.strftime("%FT%TZ", time.gmtime(at)))
             for at in seconds]
    write, share = FORMATS[kind], chance.random
    with file.open("w") as out:
        out.write("time,ip,method,path,status\n" if kind == "csv" else "")
        out.writelines(write(*times[i // per_second + i % 2 * int(60 * share())],
                             clients[int(crowd * share() ** 4)], paths[i % 999]) for i in range(lines))


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure(command: list[str], folder: Path) -> Cost:
    """Processor time, the kernel's included, and peak memory."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["/usr/bin/time", "-o", "memory", "-f", "%M", "taskset", "-c", "0", *command], cwd=folder,
                   check=True, stdout=subprocess.DEVNULL, timeout=600)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds, int((folder / "memory").read_text()) / 1024)


def race(commands: dict[str, list[str]], folder: Path) -> dict[str, Cost]:
    """The best of several rounds, in each of which all take a turn."""
    rounds = [{name: measure(command, folder) for name, command in commands.items()} for _ in range(ROUNDS)]
    return {name: min((costs[name] for costs in rounds), key=lambda cost: cost.seconds) for name in commands}


def main(weir: str, lines: int, folder: Path) -> None:
    (folder / "rules.yaml").write_text(RULES)
    (folder / "routes.yaml").write_text(ROUTES)
    for kind in FORMATS:
        write_traffic(folder / kind, kind, lines)
    write_traffic(folder / "long", "log", 10 * lines)
    write_traffic(folder / "quiet", "log", lines, per_second=2, crowd=2000)
    subprocess.run(["gzip", "-k", "log"], cwd=folder, check=True)

    replay = [weir, "replay", "rules.yaml"]
    counts = [json.loads(subprocess.check_output([*replay, file, "--json"], cwd=folder))
              for file in [*FORMATS, "log.gz"]]
    if any(count != counts[0] or count["requests"] != lines for count in counts):
        sys.exit(f"the formats do not give the same answers: {counts}")

    costs = race({
        "access log": [*replay, "log"],
        "mawk": ["mawk", COUNT_BY_CLIENT, "log"],
        "gawk": ["env", "LC_ALL=C", "gawk", COUNT_BY_CLIENT, "log"],
        "quiet site": [*replay, "quiet"],
        "mawk, quiet site": ["mawk", COUNT_BY_CLIENT, "quiet"],
        "gawk, quiet site": ["env", "LC_ALL=C", "gawk", COUNT_BY_CLIENT, "quiet"],
        "ten times the log": [*replay, "long"],
        "gzip": [*replay, "log.gz"],
        "routes": [weir, "replay", "routes.yaml", "log"],
        "--html": [*replay, "log", "--html", "report.html"],
        "--compare": [*replay, "log", "--compare", "rules.yaml"],
        "--decisions": [*replay, "log", "--decisions"],
        "CSV": [*replay, "csv"],
        "events": [*replay, "events"],
        "JSON log": [*replay, "json"],
        "suggest": [weir, "suggest", "log"],
    }, folder)

    print(f"Replay of {lines:,} lines, {100 * counts[0]['refused'] / lines:.0f}% refused, on one core")
    for name, cost in costs.items():
        read = 10 * lines if name == "ten times the log" else lines
        print(f"  {name:<22}{read / cost.seconds / 1e6:6.2f}M lines/s {cost.megabytes:6.1f} MB")
    log, long = costs["access log"], costs["ten times the log"]
    for name, suffix in ("access log", ""), ("quiet site", ", quiet site"):
        seconds = costs[name].seconds
        print(f"  {name + ' to 2M/s':<22}{verdict(lines / seconds / 2e6, 1)}")
        for awk in "mawk", "gawk":
            print(f"  {name + ' to ' + awk:<22}{verdict(costs[awk + suffix].seconds / seconds, 2)}")
    print(f"  ten times the log takes {long.seconds / log.seconds:.1f} times as long, "
          f"and {long.megabytes / log.megabytes:.2f} times the memory")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(str(Path(sys.argv[1]).resolve()), int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000, Path(scratch))
