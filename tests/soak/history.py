"""What a run records, as files of JSON lines. Times are seconds on one clock, which began as the wall clock."""
import json
import threading
import time
from typing import NamedTuple

WALL_OFFSET = time.time() - time.monotonic()


def now():
    return time.monotonic() + WALL_OFFSET


class Call(NamedTuple):
    op: str  # acquire, repeat, renew or release
    life: str  # the process that was asked, as NODE.NUMBER
    sent: float
    received: float
    outcome: str  # yes, no, or unknown after an error
    degraded: bool | None = None  # None if the answer cannot say
    reason: str = ""
    limit: str = ""


class Use(NamedTuple):
    """An acquire and what followed from it."""
    key: str
    cost: int
    calls: list
    wait: float = 0
    real_cost: int | None = None
    permit: bool = False


class Fault(NamedTuple):
    kind: str
    began: float
    ended: float
    nodes: list  # that may fail or fall back because of it
    loses_data: bool = False


class Sample(NamedTuple):
    """How a process on Redis said that it stood."""
    life: str
    asked: float
    answered: float
    share: float
    connected: bool
    calls: int
    errors: int
    degraded: int


class Footprint(NamedTuple):
    life: str
    at: float
    kibibytes: int
    descriptors: int


class Death(NamedTuple):
    life: str
    at: float


class Recorder:
    def __init__(self, cleanup, folder):
        self.folder = folder
        self.files = {}
        self.lock = threading.Lock()
        cleanup(self.close)

    def write(self, name, record):
        line = json.dumps(record) + "\n"
        with self.lock:
            if name not in self.files:
                self.files[name] = (self.folder / f"{name}.jsonl").open("w")
            self.files[name].write(line)

    def close(self):
        for file in self.files.values():
            file.close()


def read(folder, name, kind):
    path = folder / f"{name}.jsonl"
    path.touch()
    with path.open() as lines:
        return [kind(*json.loads(line)) for line in lines]


def read_uses(folder, policy):
    return [use._replace(calls=[Call(*call) for call in use.calls]) for use in read(folder, policy.name, Use)]
