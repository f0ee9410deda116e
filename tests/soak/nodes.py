"""The processes under test. A node has one life after another, each a process."""
import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import workload
from harness import PATIENCE, WEIR, Client, until
from history import Death, Footprint, Sample, now
from links import BROKEN, Http, Lines, Resp

STORE_UNREACHABLE = 69
TOKEN = "soak"


class Life:
    def __init__(self, name, command, log_file):
        self.name = name
        self.log_file = log_file
        environment = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
        with log_file.open("w") as log:
            self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], stderr=log,
                                            env=environment)
        self.ports = {}
        self.control = None

    def listens(self, listeners):
        """Waits until it does, or has exited."""
        def settled():
            exited = self.process.poll() is not None
            found = re.findall(r"(\w+) listening on \S+:(\d+)\s", self.log_file.read_text())
            self.ports = {listener: int(port) for listener, port in found}
            return exited or listeners <= self.ports.keys()
        until(settled)
        return self.process.returncode is None

    def connect(self, protocol):
        if self.process.returncode is not None:  # its port may be another's by now
            raise ConnectionRefusedError(f"{self.name} has ended")
        return protocol(self.ports[protocol.listener])

    def discard(self):
        self.process.kill()
        self.process.wait()
        if self.control:
            self.control.close()

    def footprint(self):
        folder = Path(f"/proc/{self.process.pid}")
        resident = re.search(r"RssAnon:\s*(\d+)", (folder / "status").read_text())
        return resident and Footprint(self.name, now(), int(resident[1]), len(os.listdir(folder / "fd")))


class Node:
    """`life` is None while it is down."""

    def __init__(self, world, name, store, weight=1, relay=None):
        self.name, self.store, self.weight, self.relay = name, store, weight, relay
        self.recorder = world.recorder
        self.folder = world.folder
        self.rules = self.folder / f"{name}.yaml"
        self.lives = 0
        self.life = None
        self.write_rules(0)
        world.cleanup(self.discard)

    def write_rules(self, edition):
        draft = self.rules.with_suffix(".draft")
        draft.write_text(workload.rules(self.store, edition))
        draft.replace(self.rules)

    def start(self):
        """On a starved machine, Redis may miss the timeout of a node that is starting."""
        def started():
            self.lives += 1
            name = f"{self.name}.{self.lives}"
            life = Life(name, self.command(), self.folder / f"{name}.log")
            if life.listens(self.listeners):
                return life
            assert life.process.returncode == STORE_UNREACHABLE, life.log_file.read_text()
        self.life = until(started)

    def end(self, how):
        life, self.life = self.life, None
        life.process.send_signal(how)
        try:
            code = life.process.wait(PATIENCE)
        finally:
            life.discard()
        self.recorder.write("deaths", Death(life.name, now()))
        assert code == (0 if how == self.graceful else -how), f"{life.name} exited with {code}"

    def discard(self):
        if self.life:
            self.life.discard()

    def signal(self, how):
        assert self.life.process.poll() is None, f"{self.life.name} exited with {self.life.process.returncode}"
        self.life.process.send_signal(how)

    def sample(self, life, link):
        asked = now()
        overview = self.overview(link)
        share = next(node["share"] for node in overview["nodes"] if node["self"])
        counts = (overview["store"][name] for name in ("connected", "calls", "errors", "degraded"))
        return Sample(life.name, asked, now(), share, *counts)

    def watch(self, stop):
        """Samples each of its lives, until `stop` is set."""
        while not stop.wait(0.1):
            if life := self.life:
                with contextlib.suppress(*BROKEN), contextlib.closing(life.connect(self.watching)) as link:
                    while True:
                        self.recorder.write("samples", self.sample(life, link))
                        if stop.wait(0.2):
                            break

    def connected(self):
        with contextlib.closing(self.life.connect(self.watching)) as link:
            return self.sample(self.life, link).connected


class Admin(Client):
    listener = "admin"


class Server(Node):
    listeners = {"http", "resp", "admin"}
    protocols = Http, Http, Resp
    watching = Admin
    graceful = signal.SIGTERM

    def command(self):
        token = self.folder / "token"
        token.write_text(TOKEN)
        state = ["--state", self.folder / f"{self.name}.state", "--save-every", "1s"] * (self.store == "memory")
        return [WEIR, "serve", self.rules, *(f"--{each}=127.0.0.1:0" for each in self.listeners), "--threads=2",
                f"--weight={self.weight}", f"--admin-token-file={token}", *state]

    def overview(self, link):
        return link.call("/api/overview", method="GET", headers=[f"Authorization: Bearer {TOKEN}"]).json

    def reload(self, edition):
        self.signal(signal.SIGHUP)
        with contextlib.closing(self.life.connect(Http)) as link:
            until(lambda: "allowed" in link.post(f"peek/edition{edition}"))


class Program(Node):
    """On the library."""
    listeners = {"lines"}
    protocols = (Lines,)
    watching = Lines
    graceful = None

    def command(self):
        return [os.environ["SOAK_CLIENT"], self.rules, str(self.weight)]

    def overview(self, link):
        return link.line("overview")

    def reload(self, edition):
        """Always on one connection, and so one thread. A new one each time would fill another malloc arena."""
        self.life.control = self.life.control or self.life.connect(Lines)
        self.life.control.line("reload")
