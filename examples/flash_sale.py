#!/usr/bin/env python3
"""A flash sale: a million buyers and twenty bots want 1,000 items, from a shop that can serve 200 a second.

    crowd -> nginx (flash_sale.conf) -> weir's gateway (flash_sale.yaml) and Redis -> shop

After 10 s the shop's database fails for 5 s. The crowd gives its addresses in X-Forwarded-For, as a CDN would.
"""
import argparse
import asyncio
import random
import resource
import threading
import time
from collections import Counter
from collections.abc import Iterator
from ipaddress import IPv4Address
from typing import NamedTuple

from stage import Call, Connection, Reply, Stage, most_within

ITEMS = 1000
BOTS = 20
CONNECTIONS = 1500  # well above what can queue in 3 s


class Shop:
    """Has one of each item. An order takes its database 200 ms."""

    def __init__(self, outage: tuple[float, float] = (0, 0)) -> None:
        self.outage = outage
        self.opened = time.time()
        self.lock = threading.Lock()
        self.calls: list[Call] = []
        self.sold: set[str] = set()
        self.at_once = self.most_at_once = 0

    def answer(self, call: Call) -> Reply:
        with self.lock:
            self.calls.append(call)
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
        time.sleep(0.2)
        with self.lock:
            self.at_once -= 1
            if self.outage[0] <= call.at - self.opened < self.outage[1]:
                return Reply(500, b"met the broken database")
            if call.path in self.sold:
                return Reply(410, b"found it sold out")
            self.sold.add(call.path)
            return Reply(200, b"bought it")


class Visit(NamedTuple):
    kind: str
    user: int
    address: int
    item: int


def buyer(number: int) -> Visit:
    return Visit("buyers", number, 0x0A000000 + number, int(ITEMS * random.random() ** 3))  # a few items are hot


def bot(number: int) -> Visit:
    """Half the bots keep an account and change addresses, and half keep an address and change accounts."""
    own, new = number % BOTS, BOTS + number
    user, address = (own, new) if own % 2 else (new, own)
    return Visit("bots", user, 0x64400000 + address, random.randrange(ITEMS))


def crowd(buyers: int) -> Iterator[Visit]:
    """The bots are there first, and then send one request for every ten buyers."""
    yield from map(bot, range(2000))
    for number in range(buyers):
        yield buyer(number)
        if number % 10 == 0:
            yield bot(2000 + number // 10)


async def visit_all(port: int, visits: Iterator[Visit]) -> Counter[tuple[str, str]]:
    answers: Counter[tuple[str, str]] = Counter()

    async def visit_in_turn() -> None:
        async with Connection(port) as site:
            for visit in visits:
                reply = await site.post(f"/buy/{visit.item}", f"X-User-Id: {visit.kind}-{visit.user}",
                                        f"X-Forwarded-For: {IPv4Address(visit.address)}")
                answers[visit.kind, describe(reply)] += 1

    await asyncio.gather(*(visit_in_turn() for _ in range(CONNECTIONS)))
    return answers


def describe(reply: Reply) -> str:
    if reply.status not in (429, 503):
        return reply.body.decode()
    refusal = reply.json()
    return f"refused by {refusal.get('limit', refusal['reason'])}"


def sell(shop: Shop, *waves: Iterator[Visit], **env: str) -> Counter[tuple[str, str]]:
    """Counts the answers by kind of visitor."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Stage(**env) as stage:
        stage.redis()
        stage.env["SHOP_URL"] = stage.stand_in(shop.answer)
        site = stage.nginx("flash_sale.conf", upstream=stage.weir("flash_sale.yaml", "--gateway"))
        answers = sum((asyncio.run(visit_all(site, visits)) for visits in waves), Counter[tuple[str, str]]())
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--buyers", type=int, default=1_000_000, help="(default: a million)")
    buyers = parser.parse_args().buyers
    print(f"{buyers:,} buyers are on their way", flush=True)
    shop = Shop(outage=(10, 15))
    answers = sell(shop, crowd(buyers))
    print(f"{answers.total():,} requests in {time.time() - shop.opened:.0f} s\n{'':26}{'buyers':>9}{'bots':>9}")
    for answer in sorted({answer for _, answer in answers}):
        print(f"{answer:26}{answers['buyers', answer]:9,}{answers['bots', answer]:9,}")
    print(f"The shop saw {len(shop.calls):,} calls: at most {shop.most_at_once} at once, "
          f"and {most_within([call.at for call in shop.calls], 1)} in any second")


if __name__ == "__main__":
    main()
