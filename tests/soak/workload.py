"""The policies of the soak, and how its callers use each."""
from typing import NamedTuple

TIMEOUT = 0.5
LEASE = 2.0
EDITIONS = (0, 1)


class Limit(NamedTuple):
    name: str
    algorithm: str
    count: int  # in a period; for concurrency, the slots
    period: float = 1
    burst: int = 0  # a bucket's size: its burst, or its queue + 1
    grows: int = 0  # by how much its size is larger in edition 1 of the rules
    keyed: bool = True
    prefetch: bool = False

    def size(self, edition):
        return (self.burst or self.count) + edition * self.grows

    def yaml(self, edition):
        size = self.size(edition)
        rate = f"{self.count if self.burst else size}/{self.period}s"
        numbers = {"token_bucket": f"{rate}, burst: {size}", "leaky_bucket": f"{rate}, queue: {size - 1}",
                   "warm_up": f"{rate}, over: 2s", "concurrency": f"{size}, lease: {LEASE}s"}
        options = ", per: k" * self.keyed + ", prefetch: true" * self.prefetch
        return f"{self.name}: {{{self.algorithm}: {numbers.get(self.algorithm, rate)}{options}}}"


class Policy(NamedTuple):
    name: str
    limits: list
    visits: float  # how often callers turn to it, beside the others
    run: int = 3  # the most requests in a visit
    cost: int = 1  # the largest
    wait: float = 0  # of half of the requests
    ids: bool = False  # some requests are repeated
    settles: bool = False  # the cost is an estimate, and a release lowers it
    denies: bool = False  # when Redis is away
    key_life: float = 90

    @property
    def takes_slot(self):
        return any(limit.algorithm == "concurrency" for limit in self.limits)


def one(name, algorithm, count, visits, use=None, **numbers):
    return Policy(name, [Limit("only", algorithm, count, **numbers)], visits, **(use or {}))


HOT = {"run": 60}
POLICIES = [
    one("bucket", "token_bucket", 7, 6, {"cost": 3}, burst=21),
    one("slow_bucket", "token_bucket", 28, 1, {"key_life": 40}, period=60, burst=28),
    one("leaky", "leaky_bucket", 14, 2, {"run": 12}, burst=3),
    one("fixed", "fixed_window", 28, 6, {"cost": 3}, period=3),
    one("sliding", "sliding_window", 21, 6, {"cost": 3}, period=2),
    one("quota", "sliding_window", 56, 5, period=10),
    one("counter", "sliding_counter", 21, 6, {"cost": 3}, period=2),
    one("warm", "warm_up", 14, 3, {"run": 2}),
    one("slots", "concurrency", 3, 8, {"run": 1}),
    one("queued", "token_bucket", 7, 5, {"wait": 0.4}, burst=14),
    one("queued_slots", "concurrency", 2, 4, {"run": 1, "wait": 0.4}),
    one("retried", "sliding_window", 14, 4, {"ids": True}, period=3),
    one("settled", "sliding_window", 28, 5, {"cost": 5, "settles": True}, period=3),
    one("strict", "token_bucket", 5, 4, {"denies": True}, burst=10),
    one("changing_window", "sliding_window", 14, 5, period=4, grows=14),
    one("changing_bucket", "token_bucket", 7, 5, period=2, burst=7, grows=14),
    one("hot_bucket", "token_bucket", 28, 1.5, HOT, burst=112, prefetch=True),
    one("hot_fixed", "fixed_window", 112, 1, HOT, period=5, prefetch=True),
    one("hot_sliding", "sliding_window", 112, 1, HOT, period=5, prefetch=True),
    one("hot_and_ample", "token_bucket", 70_000, 0.5, HOT, burst=70_000, prefetch=True),
    Policy("hot_pair", [Limit("ahead", "token_bucket", 28, burst=56, prefetch=True),
                        Limit("exact", "sliding_window", 70, period=3)], 1, run=30, wait=0.1),
    one("passing_keys", "sliding_window", 2, 5, {"key_life": 0.05}),
    Policy("several", [Limit("each", "token_bucket", 7, period=2, burst=7),
                       Limit("total", "sliding_counter", 35, period=5, keyed=False),
                       Limit("db", "concurrency", 3)], 8, run=1, cost=2, key_life=3),
]


def rules(store, edition):
    lines = [f"store: {store}", f"redis: {{timeout: {TIMEOUT}s}}", "policies:",
             f"  edition{edition}: {{limits: {{only: {{token_bucket: 1/s}}}}}}"]
    for policy in POLICIES:
        limits = ", ".join(limit.yaml(edition) for limit in policy.limits)
        lines.append(f"  {policy.name}: {{limits: {{{limits}}}{', on_store_failure: deny' * policy.denies}}}")
    return "\n".join([*lines, ""])
