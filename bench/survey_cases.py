"""The rows of the survey. Each differs from the plain case in one thing."""
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

HTTP, BATCH, RESP, GRPC, AUTH, GATEWAY = "HTTP", "Batch", "Redis protocol", "gRPC", "Forward-auth", "Gateway"
EVERY = HTTP, BATCH, RESP, GRPC, AUTH, GATEWAY

Ask = tuple[str, str]  # a policy, and a key or a ticket


@dataclass(frozen=True)
class Case:
    name: str
    offered_by: tuple[str, ...] = EVERY
    limit: str = "token_bucket: 7/min, burst: 5000000"  # admits, and keeps its keys
    passes: bool = True
    op: str = "acquire"
    fields: Mapping[str, str] = field(default_factory=dict)
    route: str = ""  # more keys for each route
    new_ids: bool = False
    json_body: bool = False
    pipeline: int = 16
    keys: int = 20_000
    key_bytes: int = 0
    skewed: bool = False
    policies: int = 1
    routed_by_host: bool = False
    descriptor: str = ""  # with it, gRPC asks an imported domain, whose descriptors' values end so
    store: str = "memory"

    def asks(self, numbers: Iterable[int]) -> list[Ask]:
        padding = "x" * (self.key_bytes - len("00000000.example.net"))
        return [(f"app{n % self.policies}", f"{n * 2654435761 % 2**32:08x}{padding}.example.net") for n in numbers]

    def draw(self, count: int, dice: random.Random) -> list[Ask]:
        """Skewed keys follow Zipf's law: the nth is asked about 1/n as often as the first."""
        if self.skewed:
            return self.asks([int(self.keys ** dice.random()) - 1 for _ in range(count)])
        if self.keys >= 1_000_000 or self.keys < count:
            return self.asks(dice.choices(range(self.keys), k=count))
        return self.asks(dice.sample(range(self.keys), count))

    def rules(self, upstream_port: int) -> str:
        lines = ["redis: {timeout: 1s}", "policies:"]
        lines += [f"  app{n}: {{limits: {{quota: {{{self.limit}, per: account}}}}}}" for n in range(self.policies)]
        lines.append("routes:")
        for n in range(self.policies):
            match = f"host: app{n}.example.com" if self.routed_by_host else f'path: "/api/{{version}}/app{n}/**"'
            lines.append(f"  - {{{match}, policy: app{n}, attrs: {{account: header.x-account}},"
                         f' upstream: "http://127.0.0.1:{upstream_port}", {self.route}}}')
        return "\n".join(lines)

    def envoy_config(self) -> str:
        leaf = "[{key: account, rate_limit: {unit: day, requests_per_unit: 5000000}}]"
        return "domain: imported\ndescriptors:\n" + "".join(
            f'  - {{key: service, value: "app{n}{self.descriptor}", descriptors: {leaf}}}\n'
            for n in range(self.policies))


PLAIN = Case("The plain case")
ALONE = Case("One at a time", (HTTP, RESP, GRPC, AUTH), pipeline=1)
COMMANDS = HTTP, RESP
ACQUIRES = HTTP, BATCH, RESP

CASES = [
    ALONE,
    Case("Refused", limit="token_bucket: 1/day", passes=False),
    Case("`leaky_bucket`", limit="leaky_bucket: 1000000/s, queue: 1000"),
    Case("`fixed_window`", limit="fixed_window: 5000000/day"),
    Case("`sliding_counter`", limit="sliding_counter: 5000000/day"),
    Case("`sliding_window`", limit="sliding_window: 5000000/day"),
    Case("`warm_up`", limit="warm_up: 1000000/s, over: 1s"),
    Case("`concurrency`", (*ACQUIRES, GATEWAY), limit="concurrency: 5000, lease: 10min"),
    Case("`peek`", (*COMMANDS, GRPC), op="peek"),
    Case("`charge`", (*COMMANDS, GRPC), op="charge", fields={"cost": "3"}),
    Case("`reset`", COMMANDS, op="reset"),
    Case("`pause`", COMMANDS, op="pause", fields={"for": "10min"}),
    Case("`release`", COMMANDS, op="release", fields={"cost": "2"}),
    Case("`renew`", COMMANDS, op="renew"),
    Case("`hold`", ACQUIRES, fields={"hold": "10min"}),
    Case("`id`, each new", ACQUIRES, new_ids=True),
    Case("`id`, repeated", ACQUIRES, fields={"id": "order-77"}),
    Case("`wait`, with no need to", (*COMMANDS, AUTH, GATEWAY), fields={"wait": "2s"}, route="wait: 2s"),
    Case("A JSON body", (HTTP,), json_body=True),
    Case("1 key", keys=1),
    Case("Keys of 200 bytes", key_bytes=200),
    Case("10,000,000 keys, uniform", keys=10_000_000),
    Case("10,000,000 keys, skewed", keys=10_000_000, skewed=True),
    Case("1,000 policies and routes", policies=1000),
    Case("1,000 routes by host", (AUTH, GATEWAY), policies=1000, routed_by_host=True),
    Case("1 imported descriptor", (GRPC,), descriptor="-eu"),
    Case("1,000 imported descriptors", (GRPC,), descriptor="-eu", policies=1000),
    Case("1,000 imported wildcards", (GRPC,), descriptor="-*", policies=1000),
    Case("On Redis", store="redis"),
    Case("On a Cluster of three", store="redis+cluster"),
]
