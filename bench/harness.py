"""Starting servers on loopback, and loading them with wrk."""
import contextlib
import ctypes
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Every key once, in a scattered order, and then round again.
WRK = """local writes, turn = {}, 0
function init(args)
  local method, pipeline, batch, policy = args[1], tonumber(args[2]), tonumber(args[3]), args[4]
  local forwarded = wrk.path == '/v1/auth'
  local size = pipeline * batch
  for first = 0, 99999, size do
    local parts = {}
    for i = first, first + size - 1 do
      local key = 'user:' .. (1000000 + i * 61803 % 100000)
      parts[#parts + 1] = batch > 1 and '{"policy":"' .. policy .. '","attrs":{"k":"' .. key .. '"}}'
        or forwarded and wrk.format(method, '/v1/auth', {['X-Forwarded-Uri'] = '/' .. policy .. '?k=' .. key})
        or wrk.format(method, wrk.path .. '?k=' .. key)
    end
    writes[#writes + 1] = batch > 1 and wrk.format(method, '/v1/batch', nil, '[' .. table.concat(parts, ',') .. ']')
      or table.concat(parts)
  end
end
function request() turn = turn % #writes + 1 return writes[turn] end
"""


@dataclass
class Traffic:
    """Requests for one policy, with the attribute `k` set to each of 100,000 values."""
    policy: str
    method: str = "POST"
    pipeline: int = 1
    batch: int = 1

    def send(self, url: str, folder: Path, core: int, connections: int, seconds: int) -> tuple[int, int]:
        """How many requests were answered, and how many of them with something other than 200."""
        script = folder / "wrk.lua"
        script.write_text(WRK)
        report = run_on(core, ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(script), url,
                               "--", self.method, str(self.pipeline), str(self.batch), self.policy])
        return wrk_counts(report)


def wrk_counts(report: str) -> tuple[int, int]:
    answered = re.search(r"(\d+) requests in", report)
    refused = re.search(r"Non-2xx or 3xx responses: (\d+)", report)
    if not answered or "Socket errors" in report:
        sys.exit(report)
    return int(answered[1]), int(refused[1]) if refused else 0


@dataclass
class Process:
    pid: int
    port: int
    cpu_counted: float = field(default=0, init=False)

    def new_cpu_seconds(self) -> float:
        """All since the last call, so that a snapshot written between two runs is counted too."""
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock))
        before, self.cpu_counted = self.cpu_counted, time.clock_gettime(clock.value)
        return self.cpu_counted - before

    def resident_kib(self, line: str = "VmRSS") -> int:
        return int(re.findall(line + r":\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0])


def cores_and_nginx() -> tuple[list[int], str]:
    """What a race with nginx under wrk needs. Exits if any of it is missing."""
    cores = sorted(os.sched_getaffinity(0))
    nginx_binary = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    if len(cores) < 2 or not nginx_binary or not shutil.which("wrk"):
        sys.exit("this needs two cores, nginx and wrk")
    return cores, nginx_binary


def run_on(core: int, command: list[str]) -> str:
    return subprocess.run(["taskset", "-c", str(core), *command], check=True, stdout=subprocess.PIPE, text=True,
                          timeout=300).stdout


def verdict(ratio: float, goal: float | None) -> str:
    return f"{ratio:8.2f}x" + (f"{goal:>6}x  {'met' if ratio >= goal else 'MISSED'}" if goal else "")


def until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"waited in vain for {what}")
        time.sleep(0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(command: list[str], port: int, folder: Path, core: int) -> Iterator[int]:
    log = folder / f"{port}.log"
    env = {"PATH": os.environ["PATH"], "XDG_STATE_HOME": str(folder)}
    with log.open("w") as output:
        process = subprocess.Popen(["taskset", "-c", str(core), *command], cwd=folder, env=env,
                                   stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 10
        while True:
            time.sleep(0.05)
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start: {log.read_text()}")
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def redis_cli(port: int, *words: str) -> str:
    return subprocess.check_output(["redis-cli", "-e", "-p", str(port), *words], text=True, timeout=60).strip()


def start_redis(stack: contextlib.ExitStack, folder: Path, core: int, *arguments: str) -> Process:
    port = free_port()
    command = [os.environ.get("WEIR_REDIS_SERVER", "redis-server"), "--bind", "127.0.0.1", "--port", str(port),
               "--save", "", "--cluster-config-file", f"{port}.conf", *arguments]
    return Process(stack.enter_context(running(command, port, folder, core)), port)


def start_cluster(stack: contextlib.ExitStack, folder: Path, core: int) -> list[int]:
    """The ports of its three primaries."""
    ports = [start_redis(stack, folder, core, "--cluster-enabled", "yes", "--cluster-port", str(free_port())).port
             for _ in range(3)]
    redis_cli(ports[0], "--cluster", "create", *(f"127.0.0.1:{port}" for port in ports), "--cluster-yes")
    until(lambda: all("cluster_state:ok" in redis_cli(port, "CLUSTER", "INFO") for port in ports), "the Cluster")
    return ports
