#!/usr/bin/env python3
"""A push vendor allows 600 calls a minute. Three services call it through two gateways that share one Redis.

Two send in bulk, far faster than that, and the third sends urgent login codes. None has any code for limits: they
call a gateway in place of the vendor. The rules are push_vendor.yaml.
"""
import argparse
import asyncio
import random
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean, median

from stage import Call, Connection, Reply, Stage, most_within

QUOTA = 600
SENDERS = 50  # in each bulk service


class Vendor:
    """Counts each call after up to 200 ms on the network, and rejects the 601st in any minute."""

    def __init__(self, minute: float) -> None:
        self.minute = minute
        self.lock = threading.Lock()
        self.arrivals: list[float] = []
        self.delivered: list[Call] = []

    def answer(self, call: Call) -> Reply:
        jitter = random.uniform(0, self.minute / 300)
        time.sleep(jitter)
        with self.lock:
            self.arrivals.append(arrival := call.at + jitter)
            if sum(arrival - self.minute < other <= arrival for other in self.arrivals) > QUOTA:
                return Reply(200, b'{"code":2002}')
            self.delivered.append(call)
        return Reply(200, b'{"code":0}')

    def quota_used(self) -> float:
        """At the steady rate: a perfect sender's every call comes a minute after the 600th before it."""
        times = sorted(self.arrivals)
        return self.minute / mean(later - earlier for earlier, later in zip(times, times[QUOTA:]))


@dataclass
class Message:
    path: str
    priority: str = "normal"
    sent: float = 0
    waited: float = 0


async def send(gateway: int, messages: Iterator[Message], pause: float = 0) -> None:
    async with Connection(gateway) as connection:
        for message in messages:
            await asyncio.sleep(pause)
            message.sent = time.time()
            await connection.post(f"/push{message.path}", f"X-Priority: {message.priority}")
            message.waited = time.time() - message.sent


async def send_all(gateways: list[int], minute: float, minutes: float) -> list[Message]:
    news, offers = ([Message(f"/{name}/{number}") for number in range(int(QUOTA * minutes / 2))]
                    for name in ("news", "offers"))
    logins = [Message(f"/login/{number}", "high") for number in range(int(20 * (minutes - 0.3)))]
    async with asyncio.TaskGroup() as services:
        for backlog in iter(news), iter(offers):
            for sender in range(SENDERS):
                services.create_task(send(gateways[sender % 2], backlog))
        for number, gateway in enumerate(gateways):
            services.create_task(send(gateway, iter(logins[number::2]), pause=minute / 10))
    return news + offers + logins


def push(minutes: float, speed: int) -> tuple[Vendor, list[Message]]:
    vendor = Vendor(minute=60 / speed)
    with Stage(MINUTE=f"{60_000 // speed}ms", MARGIN=f"{1200 // speed}ms") as stage:
        stage.redis()
        stage.env["VENDOR_URL"] = stage.stand_in(vendor.answer)
        gateways = [stage.weir("push_vendor.yaml", "--gateway") for _ in range(2)]
        messages = asyncio.run(send_all(gateways, vendor.minute, minutes))
    return vendor, messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=3, help="how much to send; more than 1 (default: 3)")
    parser.add_argument("--speed", type=int, default=1, choices=range(1, 7), help="makes time pass faster")
    args = parser.parse_args()
    if args.minutes <= 1:
        parser.error("--minutes must be more than 1")
    print(f"Sending for about {args.minutes * 60 / args.speed:.0f} s", flush=True)
    vendor, messages = push(args.minutes, args.speed)
    print(f"{len(messages)} messages were sent. The vendor delivered {len(vendor.delivered)}, "
          f"of which {len({call.path for call in vendor.delivered})} were different")
    print(f"It saw at most {most_within(vendor.arrivals, vendor.minute)} calls in any minute, "
          f"and {vendor.quota_used():.1%} of the quota was used")
    for priority in "high", "normal":
        waits = [message.waited * args.speed for message in messages if message.priority == priority]
        print(f"At {priority} priority the median call took {median(waits):.1f} s, the longest {max(waits):.1f}")


if __name__ == "__main__":
    main()
