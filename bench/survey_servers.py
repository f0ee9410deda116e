"""Starting a server for a case of the survey, and timing it."""
import contextlib
import functools
import os
import random
import re
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from pathlib import Path

from harness import Process, cores_and_nginx, free_port, running, start_cluster, start_redis
from survey_cases import PLAIN, Ask, Case
from survey_clients import Batch, Client

AT_ONCE = 50  # connections with requests under way
LISTENERS = "http", "resp", "grpc", "gateway"

APPLICATION = """daemon off; master_process off; pid nginx.pid; error_log stderr warn;
events { worker_connections 12000; }
http {
  access_log off; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:%d backlog=4096; location / { empty_gif; } }
}
"""

dice = random.Random(7420)


def groups_of(asks: list[Ask], size: int) -> list[list[Ask]]:
    return [asks[first:first + size] for first in range(0, len(asks), size)]


@dataclass
class Weir(Process):
    """`port` is the admin listener's."""
    ports: dict[str, int]
    rules: Path

    @contextlib.contextmanager
    def connect(self, kind: type[Client], count: int = AT_ONCE) -> Iterator[list[Client]]:
        with contextlib.ExitStack() as stack:
            clients = [kind(self.ports[kind.listener]) for _ in range(count)]
            for client in clients:
                stack.enter_context(client.socket)
            yield clients

    def exchange(self, case: Case, clients: Sequence[Client], asks: list[Ask]) -> tuple[float, int]:
        """The CPU time that it takes, and how many passed. The clients take the groups in turn."""
        groups = groups_of(asks, clients[0].group_size(case))
        writes = [(client := clients[i % len(clients)], client.encode(case, group), len(group))
                  for i, group in enumerate(groups)]
        passed = 0
        self.new_cpu_seconds()
        for first in range(0, len(writes), AT_ONCE):
            for client, data, _ in writes[first:first + AT_ONCE]:
                client.socket.sendall(data)
            passed += sum(client.passed(count) for client, _, count in writes[first:first + AT_ONCE])
        return self.new_cpu_seconds(), passed

    def make_keys(self, case: Case) -> None:
        with self.connect(Batch) as clients:
            for first in range(0, case.keys, 100_000):
                self.exchange(PLAIN, clients, case.asks(range(first, min(first + 100_000, case.keys))))

    def tickets_for(self, asks: list[Ask]) -> list[Ask]:
        with contextlib.closing((client := Batch(self.ports["http"])).socket):
            replies = b""
            for group in groups_of(asks, 5000):
                client.socket.sendall(client.encode(replace(PLAIN, fields={"hold": "10min"}), group))
                replies += client.replies(1)
        return [("", ticket) for ticket in re.findall(r'"ticket":"(.*?)"', replies.decode())]

    def rate(self, case: Case, clients: Sequence[Client]) -> float:
        """Decisions for each second of CPU time, in one turn."""
        asks = case.draw(min(clients[0].turn, 2000 * clients[0].group_size(case)), dice)
        if case.op in ("release", "renew"):
            asks = self.tickets_for(asks)
        if case.op == "reset":
            self.make_keys(case)
        seconds, passed = self.exchange(case, clients, asks)
        if abs(passed - len(asks) * case.passes) > len(asks) / 100:
            sys.exit(f"{case.name}, {type(clients[0]).__name__}: {passed} of {len(asks)} passed")
        return len(asks) / seconds

    def metrics(self) -> str:
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=10)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    def metric(self, name: str) -> int:
        return int(re.findall(rf"^weir_{name} (\d+)", self.metrics(), re.M)[0])

    def reload(self, rules: str) -> None:
        self.rules.write_text(rules)
        os.kill(self.pid, signal.SIGHUP)

    @property
    def log(self) -> str:
        return self.rules.with_name(f"{self.port}.log").read_text()


class Site:
    """weir has one core. This program, the gateway's application and Redis share another."""

    def __init__(self, stack: contextlib.ExitStack, binary: Path) -> None:
        cores, nginx = cores_and_nginx()
        self.stack, self.binary, self.weir_core, self.other_core = stack, binary, cores[0], cores[-1]
        os.sched_setaffinity(0, {self.other_core})
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.application = free_port()
        (self.folder / "nginx.conf").write_text(APPLICATION % self.application)
        command = [nginx, "-e", "stderr", "-p", str(self.folder), "-c", "nginx.conf"]
        stack.enter_context(running(command, self.application, self.folder, self.other_core))

    @functools.cache
    def store_url(self, store: str) -> str:
        if store == "memory":
            return store
        place = self.stack, self.folder, self.other_core
        return f"{store}://127.0.0.1:{start_redis(*place).port if store == 'redis' else start_cluster(*place)[0]}"

    @contextlib.contextmanager
    def serve(self, case: Case, listeners: Sequence[str] = LISTENERS) -> Iterator[Weir]:
        admin, ports = free_port(), {listener: free_port() for listener in listeners}
        rules, envoy = self.folder / f"{admin}.yaml", self.folder / f"{admin}-envoy.yaml"
        rules.write_text(case.rules(self.application))
        envoy.write_text(case.envoy_config())
        command = [str(self.binary), "serve", str(rules), f"--admin={admin}", "--state=none", "--max-keys=20000000",
                   "--max-waiters=10000", f"--store={self.store_url(case.store)}",
                   *(f"--{each}={ports.get(each, 'off')}" for each in LISTENERS),
                   *([f"--envoy-config={envoy}"] if case.descriptor else [])]
        with running(command, admin, self.folder, self.weir_core) as pid:
            weir = Weir(pid, admin, ports, rules)
            yield weir
            if case.store != "memory" and weir.metric("degraded_answers_total"):
                sys.exit(f"{case.name}: some answers were given without Redis")
