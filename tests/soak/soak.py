"""Runs servers and programs under load and faults, and then checks what they answered. See `make soak`.

The seed fixes the order of the faults and each caller's choices. Their timing is the machine's."""
import argparse
import collections
import concurrent.futures
import contextlib
import itertools
import json
import random
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import checker
import health
import history
from callers import Caller
from charges import SLACK
from evidence import Evidence
from history import Death, Fault, Footprint, Sample, now
from workload import POLICIES, TIMEOUT
from worlds import BehindSentinels, Memory, OneRedis, SteadyMemory

CANNOT_JUDGE = 77
KIBIBYTES_A_RELOAD = 8  # weir keeps a limit's old numbers, and each reload here changes three limits


class Tempo(NamedTuple):
    worlds: tuple
    between: tuple  # seconds, from one fault to the next
    lasting: tuple
    more_kibibytes: int
    more_descriptors: int


LONG = Tempo((OneRedis, BehindSentinels, Memory, SteadyMemory), (2, 16), (0.3, 6), 512, 2)
# In so short a time caches are still filling, and callers still making their connections.
SHORT = Tempo((OneRedis, Memory), (0.3, 0.9), (0.8, 1.4), 16 * 1024, 20)


def watch_machine(worlds, stop):
    """Samples each process every second, and notes when the machine itself held things up."""
    ticks = 0
    while (began := now()) and not stop.wait(0.05):
        stall = now() - began > TIMEOUT / 2
        ticks += 1
        for world in worlds:
            if stall:
                world.recorder.write("faults", Fault("stall", began, now(), []))
            for life in [node.life for node in world.nodes] if ticks % 20 == 0 else ():
                with contextlib.suppress(OSError):
                    if footprint := life and life.footprint():
                        world.recorder.write("footprints", footprint)


def run(options, tempo):
    def seeded(*names):
        return random.Random(repr((options.seed, *names)))
    stop = threading.Event()
    # The pool outlives the processes, which would otherwise be killed with the thread that started them.
    with concurrent.futures.ThreadPoolExecutor(200) as pool, contextlib.ExitStack() as stack:
        worlds = [kind(stack.callback, options.folder / kind.__name__, seeded(kind.__name__), tempo)
                  for kind in tempo.worlds]
        jobs = [pool.submit(watch_machine, worlds, stop)]
        stack.callback(concurrent.futures.wait, jobs)
        stack.callback(stop.set)
        for world in worlds:
            (world.folder / "weights.json").write_text(json.dumps({node.name: node.weight for node in world.nodes}))
            jobs.append(pool.submit(world.run, stop))
            for node in world.nodes:
                jobs += [pool.submit(node.watch, stop)] if world.on_redis else []
                for number, protocol in zip(range(world.callers), itertools.cycle(node.protocols)):
                    caller = Caller(world, node, protocol, seeded(world.folder.name, node.name, number))
                    jobs.append(pool.submit(caller.run, stop))
        concurrent.futures.wait(jobs, options.seconds, concurrent.futures.FIRST_EXCEPTION)
        stop.set()
        for job in jobs:
            job.result()
        for node in (node for world in worlds for node in world.nodes):
            node.signal(0)


def judge(kind, folder, tempo):
    """Prints what one world's history shows, and gives the findings. It reads one policy at a time."""
    faults = history.read(folder, "faults", Fault)
    samples = history.read(folder, "samples", Sample)
    footprints = history.read(folder, "footprints", Footprint)
    evidence = Evidence(kind.on_redis, faults, samples, history.read(folder, "deaths", Death))
    conduct = health.Conduct(faults)
    report = checker.Report()
    outcomes = collections.Counter()
    for policy in POLICIES:
        uses = history.read_uses(folder, policy)
        outcomes.update(call.outcome + " (degraded)" * bool(call.degraded) for use in uses for call in use.calls)
        checker.check(policy, uses, evidence, report)
        report.findings += conduct.of_calls(policy, uses) if tempo is LONG else ()
    if tempo is LONG:
        report.findings += conduct.of_samples(samples, json.loads((folder / "weights.json").read_text()))
    old_rules = KIBIBYTES_A_RELOAD * len(evidence.reloads) // 2  # the quarters compared are half a run apart
    report.findings += health.leaks(footprints, tempo.more_kibibytes + old_rules, tempo.more_descriptors)
    if not report.judged:
        report.findings.append("no answer could be judged")

    print(f"\n{folder.name}: {outcomes.total()} calls:", listed(outcomes))
    print("Faults:", listed(collections.Counter(fault.kind for fault in faults)))
    print_margins(report)
    for life, *figures in health.growth(footprints):
        print("{}: {} KiB, then {}; {} descriptors, then {}".format(life, *figures))
    for finding in report.findings[:20]:
        print("FOUND", finding)
    return report.findings


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))


def print_margins(report):
    print("Answers judged, and the fewest permits that one was from the bound:")
    checks = list(dict.fromkeys(check for check, _ in report.judged))
    print(" " * 16 + "".join(f"{check:>24}" for check in checks))
    for subject in dict.fromkeys(subject for _, subject in report.judged):
        cells = [f"{report.judged[key]} {report.nearest[key]:8.2f}" if key in report.judged else ""
                 for key in ((check, subject) for check in checks)]
        print(f"{subject:16}" + "".join(f"{cell:>24}" for cell in cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="for each deployment's history and logs")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="quick faults, and no need of a quiet machine")
    parser.add_argument("--check-only", action="store_true", help="judge the history that is in the folder")
    options = parser.parse_args()
    tempo = SHORT if options.short else LONG
    if not options.check_only:
        print(f"Soaking for {options.seconds:g} s with seed {options.seed}, in {options.folder}", flush=True)
        options.folder.mkdir(parents=True, exist_ok=True)
        for kind in LONG.worlds:
            shutil.rmtree(options.folder / kind.__name__, ignore_errors=True)
        run(options, tempo)
        if abs(time.time() - now()) > SLACK:
            print("The wall clock was stepped, which moves Redis's windows. The history cannot be judged.")
            return CANNOT_JUDGE
    findings = sum(len(judge(kind, options.folder / kind.__name__, tempo)) for kind in tempo.worlds)
    print(f"\n{findings} findings")
    return int(findings > 0)


if __name__ == "__main__":
    sys.exit(main())
