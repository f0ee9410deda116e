"""Takes memory, disk space or descriptors from one process, and gives them back."""
import contextlib
import re
import resource
from pathlib import Path

MiB = 2**20


@contextlib.contextmanager
def capped(server, kind, size):
    before = resource.prlimit(server.process.pid, kind)
    resource.prlimit(server.process.pid, kind, (size, before[1]))
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(server.process.pid, kind, before)


def no_descriptors(server):
    """Those that it has stay open. poll() fails under a limit that is lower than the number that it is given."""
    return capped(server, resource.RLIMIT_NOFILE, 3)


def full_disk(server):
    """No file can pass 100 kB. The log stays under that."""
    return capped(server, resource.RLIMIT_FSIZE, 100_000)


def memory(server, field):
    """Such as VmSize, or VmHWM for the most that it has had in RAM."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(field + r":\s*(\d+)", status)[1]) * 1024


def new_keys(server, batch, client=None, policy="hourly"):
    """Asks for 10,000 keys."""
    items = ",".join(f'{{"policy":"{policy}","attrs":{{"user":"{batch}.{number}"}}}}' for number in range(10_000))
    return (client or server).call("/v1/batch", f"[{items}]".encode())
