"""Recordings for `weir replay` and `weir suggest`, made up on the spot."""
import json
import random
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import PATIENCE, WEIR

START = 1_798_761_600  # 2027-01-01


def policy(limits, more=""):
    return f"policies:\n  site:\n    limits: {{{limits}}}\n{more}"


PER_IP = policy("client: {fixed_window: 3/min, per: ip}")


def stamp(second, form="%d/%b/%Y:%T +0000"):
    return time.strftime(form, time.gmtime(START + second))


def log_line(second, ip="192.0.2.1", request="GET / HTTP/1.1", tail=' "-" "curl/8"', head="{} - -"):
    return f'{head.format(ip)} [{stamp(second)}] "{request}" 200 5{tail}\n'


def visits(count=300, clients=12):
    """(second, ip), up to a minute out of order. The first clients come most."""
    chance = random.Random(1)
    return [(i + chance.randrange(60), f"192.0.2.{int(clients * chance.random() ** 3)}") for i in range(count)]


def log_of(rows):
    return "".join(log_line(*row) for row in rows)


class ReplayTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def weir(self, *arguments, stdin="", exit_code=0):
        """Returns standard output, and leaves standard error in `self.said`."""
        done = subprocess.run([WEIR, *arguments], cwd=self.folder, capture_output=True, timeout=4 * PATIENCE,
                              input=stdin.encode() if isinstance(stdin, str) else stdin)
        self.said = done.stderr.decode()
        self.assertEqual(done.returncode, exit_code, self.said)
        return done.stdout.decode()

    def replay(self, recording, *flags, rules=PER_IP, exit_code=0):
        return self.weir("replay", self.write("rules.yaml", rules), "-", *flags, stdin=recording,
                         exit_code=exit_code)

    def summary(self, recording, *flags, **more):
        return json.loads(self.replay(recording, "--json", *flags, **more))

    def keys(self, recording, per, *flags, more=""):
        """How many requests had each value of an attribute."""
        summary = self.summary(recording, *flags, rules=policy(f"x: {{fixed_window: 0/s, per: {per}}}", more))
        return {key["key"]: key["count"] for key in summary["limits"][0]["top"]}
