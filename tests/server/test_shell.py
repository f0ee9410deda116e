"""weir acquire, run, release, renew and completions."""
import os
import pty
import re
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

from harness import PATIENCE, RULES, WEIR, ServerTest, until
from redis_harness import RedisTest

MORE_RULES = """
  check: {limits: {all: {token_bucket: 1/h}}}
  brief: {limits: {db: {concurrency: 1, lease: 1500ms}, wide: {concurrency: 9, lease: 1h}}}
"""

# Prints each signal's name, and ends at SIGTERM.
LISTENER = """
import signal, sys
awaited = {signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready", flush=True)
while (heard := signal.sigtimedwait(awaited, 60)).si_signo != signal.SIGTERM:
    print(signal.Signals(heard.si_signo).name, "relayed" if heard.si_pid else "direct", flush=True)
sys.exit(9)
"""


class ShellTest(ServerTest):
    def start(self, *flags, scheme="http"):
        self.server = self.serve(*flags, rules=RULES + MORE_RULES)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
        self.env["WEIR_SERVER"] = f"{scheme}://127.0.0.1:{self.server.port()}"

    def spawn(self, *words, wrapper=(), **streams):
        streams = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")} | streams
        process = self.enterContext(subprocess.Popen([*wrapper, WEIR, *words], env=self.env, cwd=self.folder,
                                                     text=True, **streams))
        self.addCleanup(process.kill)
        return process

    def weir(self, *words, stdin=""):
        process = self.spawn(*words)
        output, errors = process.communicate(stdin, PATIENCE)
        return process.returncode, output, errors

    def assert_fails(self, words, exit_code, cause):
        code, output, errors = self.weir(*words)
        self.assertEqual((code, output), (exit_code, ""), errors)
        self.assertIn(cause, errors)
        return errors

    def peek(self, target):
        return self.server.call("/v1/peek/" + target).json


class Acquire(ShellTest):
    def test_is_silent_until_refused(self):
        self.start()
        self.assertEqual(self.weir("acquire", "check"), (0, "", ""))
        self.assert_fails(["acquire", "check", "--wait", "1s"], 75, 'policy "check" (rate); try again in 1h')

    def test_text_stays_text(self):
        self.start()
        user = b'[a,b] &cost=9 +%41 "\\\r\n\xff='
        for _ in range(2):
            self.assertEqual(self.weir("acquire", "hourly", b"user=" + user, "--cost", "3", "--id", "x&y")[0], 0)
        self.assertEqual(self.peek("hourly?user=" + quote(user))["remaining"], 7)

    def test_a_script_can_finish_a_ticket(self):
        self.start()
        ticket = self.weir("acquire", "slot")[1].strip()
        self.assert_fails(["acquire", "slot"], 75, "busy")
        self.assertEqual([self.weir(verb, ticket)[0] for verb in ("renew", "release", "release")], [0, 0, 1])
        self.assertEqual(self.weir("release", ""), (0, "", ""))
        ticket = self.weir("acquire", "hourly", "user=a", "--hold", "1min")[1].strip()
        self.assertEqual(self.weir("release", ticket, "--cost", "5", "--outcome", "failed")[0], 0)
        self.assertEqual(self.peek("hourly?user=a")["remaining"], 5)

    def test_the_api_tells_the_lease(self):
        self.start()
        targets = ["acquire/brief", "peek/brief", "acquire/slot?hold=2s", "acquire/plenty"]
        self.assertEqual([self.server.call("/v1/" + target).json.get("lease_ms") for target in targets],
                         [1500, 1500, 2000, None])

    def test_mistakes(self):
        self.start()
        for words, cause in [(["acquire", "hourli"], 'did you mean "hourly"'),
                             (["acquire", "hourly"], '"user" is missing'),
                             (["acquire", "hourly", "user"], "such as user=42"),
                             (["acquire", "plenty", "cost=2"], "cannot name an attribute"),
                             (["acquire", "plenty", "--wait", "5"], "unit"),
                             (["acquire", "plenty", "--token-file", "absent"], "token file"),
                             (["acquire", "plenty", "--server", "ftp://127.0.0.1"], "not a URL"),
                             (["run", "plenty", "true"], "after --")]:
            self.assert_fails(words, 64, cause)
        errors = self.assert_fails(["acquire", "plenty", "--server", "http://a:hunter2@127.0.0.1"], 64, "password")
        self.assertNotIn("hunter2", errors)
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            self.env["WEIR_SERVER"] = f"127.0.0.1:{deaf.getsockname()[1]}"
            self.assert_fails(["run", "plenty", "--", "echo", "ran"], 69, "cannot reach")
        self.env["WEIR_SERVER"] = ""
        self.assert_fails(["acquire", "plenty"], 64, "WEIR_SERVER")

    def test_tls_and_token(self):
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=weir "
                       "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
                       cwd=self.folder, check=True, capture_output=True)
        token = ["--token-file", self.write("token", "secret\n")]
        self.start("--tls-cert", "cert.pem", "--tls-key", "key.pem", *token, scheme="https")
        self.assert_fails(["acquire", "plenty", *token], 69, "not trusted")
        self.env["WEIR_CA_FILE"] = "cert.pem"
        self.assert_fails(["acquire", "plenty"], 64, "--token-file")
        self.assertEqual(self.weir("run", "slot", *token, "--", "echo", "ran"), (0, "ran\n", ""))
        port = self.server.port()
        self.assert_fails(["acquire", "plenty", "--server", f"https://localhost:{port}"], 69, "not for localhost")
        self.assert_fails(["acquire", "plenty", "--server", f"http://127.0.0.1:{port}"], 69, "https://")


class Run(ShellTest):
    def setUp(self):
        super().setUp()
        self.start()

    def hold(self, policy):
        process = self.spawn("run", policy, "--", "sh", "-c", "echo $$; exec cat")
        process.child = int(process.stdout.readline())
        return process

    def test_passes_on_words_streams_and_the_exit_code(self):
        script = 'cat; printf "%s|" "$@"; echo oops >&2; exit 3'
        self.assertEqual(self.weir("run", "slot", "--", "sh", "-c", script, "sh", "--help", "[a,b]", "", "--",
                                   stdin="in "), (3, "in --help|[a,b]||--|", "oops\n"))
        self.assertEqual(self.weir("run", "slot", "--", "sh", "-c", "kill $$"), (128 + signal.SIGTERM, "", ""))
        self.assertTrue(self.peek("slot")["allowed"])

    def test_waits_its_turn_in_silence(self):
        first, second = self.hold("slot"), self.spawn("run", "slot", "--", "echo", "second")
        self.server.await_metric("waiters", 1)
        self.assert_fails(["run", "slot", "--wait", "0", "--", "echo", "third"], 75, "busy")
        self.assertEqual(first.communicate(timeout=PATIENCE), ("", ""))
        self.assertEqual(second.communicate(timeout=PATIENCE), ("second\n", ""))

    def test_a_command_that_cannot_start_costs_nothing(self):
        self.assert_fails(["run", "check", "--", "./absent"], 127, "cannot run")
        self.assert_fails(["run", "check", "--", self.rules], 126, "Permission denied")
        self.assertEqual(self.weir("run", "check", "--", "false"), (1, "", ""))
        self.assertFalse(self.peek("check")["allowed"])

    def test_renews_its_lease_and_says_when_it_is_lost(self):
        process = self.hold("brief")
        time.sleep(1.7)
        self.assertEqual(self.peek("brief")["reason"], "busy")
        self.server.stop()
        self.assertIn("the lease may be lost", process.stderr.readline())
        self.server = self.serve("--http", self.env["WEIR_SERVER"].removeprefix("http://"), "--state", "none")
        self.assertIn("the lease was lost", process.stderr.readline())
        self.assertEqual((process.communicate("alive", PATIENCE), process.returncode), (("alive", ""), 0))

    def test_the_command_dies_with_it(self):
        process = self.hold("slot")
        process.kill()
        self.assertTrue(select.select([process.stdout], [], [], PATIENCE)[0])
        self.assertEqual(process.stdout.read(), "")

    def test_signals_and_a_terminal(self):
        self.weir("acquire", "check")
        keyboard, terminal = pty.openpty()
        for end in (keyboard, terminal):
            self.addCleanup(os.close, end)
        process = self.spawn("run", "check", "--", sys.executable, "-c", LISTENER, wrapper=["setsid", "--ctty"],
                             stdin=terminal, stderr=terminal)
        self.server.await_metric("waiters", 1)
        self.assertIn(b'waiting about 1h for limit "all"', os.read(keyboard, 1000))
        self.server.call("/v1/reset/check")
        self.assertEqual(process.stdout.readline(), "ready\n")

        # Stopped, weir cannot relay a signal so soon that it merges with the terminal's own.
        process.send_signal(signal.SIGSTOP)
        until(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "T")
        os.write(keyboard, b"\x03")
        self.assertEqual(process.stdout.readline(), "SIGINT direct\n")
        process.send_signal(signal.SIGCONT)
        for number in (signal.SIGUSR1, signal.SIGINT, signal.SIGHUP):
            process.send_signal(number)
            self.assertEqual(process.stdout.readline(), f"{number.name} relayed\n")
        process.terminate()
        self.assertEqual((process.stdout.read(), process.wait(PATIENCE)), ("", 9))


class OnRedis(ShellTest, RedisTest):
    def test_a_ticket_is_held_and_refunded(self):
        self.start()
        self.assert_fails(["run", "check", "--", "./absent"], 127, "cannot run")
        self.assertEqual(self.weir("run", "slot", "--", WEIR, "acquire", "slot")[0], 75)
        self.assertEqual(self.weir("acquire", "check"), (0, "", ""))
        self.assertEqual(self.server.call("/v1/acquire/slot").json["lease_ms"], 3_600_000)


class Completions(ServerTest):
    def offered(self, *words):
        script = ('source <("$0" completions bash); COMP_WORDS=(weir "$@"); COMP_CWORD=$#; '
                  '_weir; echo "${COMPREPLY[@]}"')
        return subprocess.run(["bash", "-c", script, WEIR, *words], cwd=self.folder, check=True, text=True,
                              capture_output=True).stdout.split()

    def test_bash(self):
        self.assertEqual(self.offered("re"), ["replay", "release", "renew"])
        self.assertEqual(self.offered("run", "push", "--priority", ""), ["low", "normal", "high"])
        self.assertEqual(self.offered("run", "--priority", "=", "h"), ["high"])
        self.assertEqual(self.offered("check", "ru"), ["rules.yaml"])
        self.assertEqual(self.offered("acquire", "--token-file", "ru"), ["rules.yaml"])
        self.assertEqual(self.offered("acquire", "ru"), [])
        self.assertIn("printf", self.offered("run", "push", "--", "print"))
        usage = subprocess.run([WEIR, "serve", "--help"], check=True, text=True, capture_output=True).stdout
        self.assertEqual(self.offered("serve", "--"), re.findall(r"^  (?:-h,)?(--[a-z-]+)", usage, re.MULTILINE))
