#!/usr/bin/env python3
"""Times each algorithm, operation and size through each interface of `weir serve`, and prints Markdown tables.

A case is compared with the plain case of the same interface, in decisions for each second of the server's CPU time.
The two take turns, so that drift in the machine's speed falls on both. It takes about three minutes.
"""
import argparse
import contextlib
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import until
from survey_cases import ALONE, AUTH, CASES, EVERY, GATEWAY, HTTP, PLAIN, RESP, Case
from survey_clients import CLIENTS
from survey_servers import Site, Weir, dice

CROWD = 10_000
SINGLY = *ALONE.offered_by, GATEWAY
CHORES = "A scrape of `/metrics`", "A reload", "An idle second"

Row = tuple[str, dict[str, str]]


def print_table(title: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Each row as soon as it is there, and nothing if there is none."""
    for number, (name, cells) in enumerate(rows):
        if number == 0:
            print("", f"| {' | '.join([title, *columns])} |", "|---" * (len(columns) + 1) + "|", sep="\n")
        print(f"| {' | '.join([name, *(cells.get(column, '') for column in columns)])} |", flush=True)


def cell(rate: float, ratio: float) -> str:
    return f"{rate / 1000:,.0f} ({ratio:.2f})"


class Survey:
    def __init__(self, site: Site, plain: Weir, words: list[str], rounds: int) -> None:
        self.site, self.plain, self.words, self.rounds = site, plain, words, rounds
        plain.make_keys(PLAIN)

    def wanted(self, row: str, columns: Iterable[str]) -> list[str]:
        return [each for each in columns if all(word.lower() in f"{row} {each}".lower() for word in self.words)]

    def compare(self, measure: Callable[[], float], interface: str, base: Case = PLAIN) -> str:
        with self.plain.connect(CLIENTS[interface]) as clients:
            turns = [(measure(), self.plain.rate(base, clients)) for _ in range(self.rounds)]
        return cell(statistics.median(ours for ours, _ in turns), statistics.median(a / b for a, b in turns))

    def time_case(self, case: Case, weir: Weir, interface: str) -> str:
        with weir.connect(CLIENTS[interface]) as clients:
            if case.descriptor or "id" in case.fields:  # a batch has not made these
                weir.exchange(case, clients, case.asks(range(case.keys)))
            return self.compare(lambda: weir.rate(case, clients), interface)

    def cases(self) -> Iterator[Row]:
        with contextlib.ExitStack() as stack:
            served: Case | None = None
            for case in PLAIN, *CASES:
                if not (interfaces := self.wanted(case.name, case.offered_by)):
                    continue
                if served != (served := replace(case, name="", skewed=False)):  # 10 million keys are made once
                    stack.close()
                    weir = stack.enter_context(self.site.serve(case))
                    weir.make_keys(case)
                yield case.name, {interface: self.time_case(case, weir, interface) for interface in interfaces}

    def crowd_of(self, interface: str) -> int:
        """Each of the gateway's clients may need a second socket."""
        return CROWD // 2 if interface == GATEWAY else CROWD

    def connections(self, interface: str) -> list[str]:
        kind, count = CLIENTS[interface], self.crowd_of(interface)
        with self.site.serve(PLAIN, [kind.listener]) as weir:
            with weir.connect(kind) as clients:
                weir.exchange(PLAIN, clients, PLAIN.asks(range(PLAIN.keys)))
            before = weir.resident_kib()
            with weir.connect(kind, count) as clients:
                weir.exchange(ALONE, clients, ALONE.asks(range(count * kind.group_size(ALONE))))
                memory = (weir.resident_kib() - before) / count

                def turn() -> float:
                    dice.shuffle(clients)
                    return weir.rate(ALONE, clients)
                return [self.compare(turn, interface, ALONE), f"{memory:.1f}"]

    def waiters(self, interface: str, keys: int) -> list[str]:
        """All queue for a spent limit, and a reload then raises it so that they pass within a second."""
        kind, count = CLIENTS[interface], self.crowd_of(interface)
        keys = min(keys, count)
        case = replace(ALONE, limit="token_bucket: 1/min", fields={"wait": "30d"}, route="wait: 30d")
        raised = replace(case, limit=f"token_bucket: {20_000 // keys}/s, burst: {max(1, 200 // keys)}")
        with self.site.serve(case, [kind.listener]) as weir, weir.connect(kind, count) as clients:
            weir.exchange(case, clients, case.asks(range(keys)))
            writes = [client.encode(case, case.asks([i % keys])) for i, client in enumerate(clients)]
            before = weir.resident_kib()
            weir.new_cpu_seconds()
            for client, data in zip(clients, writes):
                client.socket.sendall(data)
            until(lambda: weir.metric("waiters") == count, "the queue to fill")
            memory = (weir.resident_kib() - before) / count
            weir.reload(raised.rules(self.site.application))
            if sum(client.passed(1) for client in clients) != count:
                sys.exit(f"{interface}: a waiter was refused")
            rate = count / weir.new_cpu_seconds()
        return [self.compare(lambda: rate, interface, ALONE), f"{memory:.1f}"]

    def crowds(self) -> Iterator[Row]:
        queueing = HTTP, RESP, AUTH, GATEWAY
        rows: list[tuple[str, Sequence[str], Callable[[str], list[str]]]] = [
            ("10,000 connections", SINGLY, self.connections),
            ("10,000 waiters for one key", queueing, lambda interface: self.waiters(interface, 1)),
            ("10,000 waiters, each for its own", queueing, lambda interface: self.waiters(interface, CROWD))]
        for name, offered_by, measure in rows:
            if results := {each: measure(each) for each in self.wanted(name, offered_by)}:
                yield name, {interface: speed for interface, (speed, _) in results.items()}
                yield "… KiB for each", {interface: memory for interface, (_, memory) in results.items()}

    def upkeep(self, case: Case) -> list[str]:
        with self.site.serve(case) as weir:
            weir.make_keys(case)
            rules = case.rules(self.site.application)

            def reload() -> None:
                done = weir.log.count("reloaded the Envoy")  # which follows the rules
                weir.reload(rules.replace("7/min", f"{8 + done}/min"))
                until(lambda: weir.log.count("reloaded the Envoy") > done, "a reload")

            def milliseconds(work: Callable[[], object]) -> float:
                weir.new_cpu_seconds()
                work()
                return weir.new_cpu_seconds() * 1000

            works: list[Callable[[], object]] = [weir.metrics, reload, lambda: time.sleep(1)]
            return [f"{statistics.median(milliseconds(work) for _ in range(3)):.1f}" for work in works]

    def chores(self) -> Iterator[Row]:
        for name, count in ("1 policy, route and descriptor", 1), ("1,000 of each", 1000):
            if self.wanted(name, CHORES):
                yield name, dict(zip(CHORES, self.upkeep(Case(name, policies=count, descriptor="-*"))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path, help="the binary")
    parser.add_argument("words", nargs="*", help="runs only the cells whose row and column hold every word")
    parser.add_argument("--rounds", type=int, default=5, help="turns of each side for a cell")
    args = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most_files < 2 * CROWD:
        sys.exit(f"this needs a limit of {2 * CROWD} open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    with contextlib.ExitStack() as stack:
        site = Site(stack, args.weir.resolve())
        survey = Survey(site, stack.enter_context(site.serve(PLAIN)), args.words, args.rounds)
        print_table("Thousands a second (ratio)", EVERY, survey.cases())
        print_table("Thousands a second (ratio)", SINGLY, survey.crowds())
        print_table("Milliseconds of CPU time", CHORES, survey.chores())


if __name__ == "__main__":
    main()
