"""The manual's shell blocks, typed as they stand but for their addresses, print what it shows."""
import json
import os
import random
import re
import shlex
import shutil
import subprocess

from harness import PATIENCE, WEIR, Server, ServerTest, until
from manual import PAGES, ROOT, blocks
from redis_servers import Redis
from replay_harness import log_line

# The first words of blocks that build or install, as tests/package does, or that tests/examples runs.
RUN_ELSEWHERE = ("make ", "sudo ", "docker ", "openssl ", "examples/", "bench/", "build/")
FREE_PORTS = {"WEIR_HTTP": "127.0.0.1:0", "WEIR_ADMIN": "127.0.0.1:0"}
LISTENER = re.compile(r"--(resp|grpc|gateway) (:?\d+)")
# What depends on the moment: times in JSON, and in words.
MOMENT = re.compile(r'(?<=_ms":)\d+|\b\d+(?:h|min|s)\b(?: \d+(?:min|s)\b)?')


def shell_blocks(page):
    return [text for text in blocks(ROOT / page, "sh", "console") if not text.startswith(RUN_ELSEWHERE)]


def steps(session):
    """Each command of a console block, with the output shown."""
    return [tuple(step.split("\n", 1)) for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]


def day_of_traffic():
    """Visitors who look at a few pages, a crawler, and someone who guesses passwords."""
    chance = random.Random(1)
    visits = [(second, "203.0.113.7") for second in range(30_000, 40_000, 4)]
    visits += [(60_000 + guess // 3, "192.0.2.61") for guess in range(420)]
    for visitor in range(2400):
        second = int(80_000 * chance.random())
        for _ in range(1 + int(40 * chance.random() ** 2)):
            second += int(30 * chance.random())
            visits.append((second, f"10.0.{visitor // 256}.{visitor % 256}"))
    return "".join(log_line(*visit) for visit in sorted(visits))


class Sessions(ServerTest):
    maxDiff = None

    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        (self.folder / "weir").symlink_to(WEIR)
        self.env = {"PATH": f"{self.folder}:{os.environ['PATH']}", "HOME": str(self.folder)}
        self.stand_ins = {}

    def as_typed(self, text):
        for shown, real in self.stand_ins.items():
            text = text.replace(shown, real)
        self.assertNotRegex(text, r"localhost|\.internal|/etc/|-p \d{4}\b", "it would reach outside the test")
        return text

    def start(self, command):
        words = shlex.split(self.as_typed(LISTENER.sub(r"--\1 127.0.0.1:0", command.removesuffix("&"))))
        server = Server(self, words, self.env | FREE_PORTS)
        self.env["WEIR_SERVER"] = self.stand_ins["localhost:7420"] = f"127.0.0.1:{server.port()}"
        self.stand_ins["localhost:7421"] = f"127.0.0.1:{server.port('admin')}"
        for listener, port in LISTENER.findall(command):
            self.stand_ins[f"-p {port}"] = f"-p {server.port(listener)}"
        return server

    def type(self, script):
        done = subprocess.run(["bash", "-eu", "-o", "pipefail", "-c", self.as_typed(script)], cwd=self.folder,
                              env=self.env, text=True, capture_output=True, timeout=4 * PATIENCE)
        self.assertEqual(done.returncode, 0, script + done.stderr)
        return done.stdout

    def assert_shows(self, output, shown):
        self.assertEqual(MOMENT.sub("…", output).strip(), MOMENT.sub("…", shown).strip())

    def follow(self, page):
        """Its one session, which starts a server. Returns the last output."""
        [[(serve, _), *rest]] = map(steps, shell_blocks(page))
        self.start(serve)
        for command, shown in rest:
            output = self.type(command)
            if shown:
                self.assert_shows(output, shown)
        return output

    def test_each_page_with_commands_has_a_test(self):
        for page in filter(shell_blocks, PAGES):
            self.assertIn("test_" + page.name.split(".")[0].lower(), dir(self), page)

    def test_readme(self):
        [session, trial], [chinese] = shell_blocks("README.md"), shell_blocks("README.zh-CN.md")
        self.start("weir serve examples/rules.yaml")
        for [(command, shown)] in steps(session), steps(chinese):
            self.assert_shows(until(lambda: "false" in (output := self.type(command)) and output), shown)
        self.write("access.log", day_of_traffic())
        self.assertIn("refused", self.type(trial))
        self.assertIn("203.0.113.7", (self.folder / "report.html").read_text("utf-8"))

    def test_server(self):
        self.assertTrue(json.loads(self.follow("docs/server.md"))["allowed"])

    def test_resp(self):
        self.follow("docs/resp.md")

    def test_envoy(self):
        self.follow("docs/envoy.md")

    def test_proxies(self):
        """tests/server/test_proxies.py runs Caddy itself on that file."""
        [[(serve, _), (caddy, _)]] = map(steps, shell_blocks("docs/proxies.md"))
        self.start(serve)
        self.assertIn("127.0.0.1:7420", self.type(caddy.replace(" run ", " adapt ")))

    def test_gateway(self):
        [serve] = shell_blocks("docs/gateway.md")
        self.write("rules.yaml", blocks(ROOT / "docs/gateway.md", "yaml")[0])
        self.assertTrue(self.start(serve).port("gateway"))

    def test_migrating(self):
        [(check, serve)] = map(str.splitlines, shell_blocks("docs/migrating.md"))
        (self.folder / "config").mkdir()
        shutil.copy(ROOT / "examples/envoy.yaml", self.folder / "config")
        self.stand_ins = {"/etc/ratelimit/config": "config", "redis://redis.internal": Redis(self.addCleanup).url}
        self.assertIn("ok, 1 domain", self.type(check))
        self.start(serve).await_metric("redis_connected", 1)

    def test_replay(self):
        [[(suggest, _), (replay, shown)]] = map(steps, shell_blocks("docs/replay.md"))
        self.write("access.log", day_of_traffic())
        self.type(suggest)
        self.assertEqual([self.type(replay), self.rules.read_text()],
                         [shown, *blocks(ROOT / "docs/replay.md", "yaml")])

    def test_shell(self):
        self.write("rules.yaml", """policies:
          push: {limits: {a: {token_bucket: 1/h}}}
          alerts: {limits: {a: {token_bucket: 1/h, per: host}}}
          exports: {limits: {a: {concurrency: 1, per: tenant, if_missing: share}}}""")
        for program in "send.sh", "pg_dump", "page-someone":
            self.write(program, f'#!/bin/sh\necho {program} "$@"').chmod(0o755)
        self.start("weir serve rules.yaml")
        jobs, ticket = shell_blocks("docs/shell.md")
        self.assertEqual(self.type(jobs), "send.sh\npage-someone\n")
        self.assertEqual((self.folder / "acme.sql").read_text(), "pg_dump acme\n")
        self.assertEqual(self.type(ticket + "weir acquire exports || echo $?"), "75\n")
        self.type("weir acquire exports")

    def test_monitoring(self):
        self.write("rules.yaml", """
        policies:
          checkout:
            limits:
              buyer: {token_bucket: 5/h, per: user, overrides: [{when: {plan: gold}, token_bucket: 50/s}]}
              item: {token_bucket: 5/h, per: item, if_missing: skip}
        routes: [{path: /sale/**, policy: checkout, attrs: {user: header.x-user-id, item: query.item}}]""")
        self.start("weir serve rules.yaml").call("/v1/acquire/checkout?user=42&cost=5")
        [[(first, shown), (by_url, _), (by_file, _)]] = map(steps, shell_blocks("docs/monitoring.md"))
        self.assert_shows(self.type(first), shown)
        self.assertRegex(self.type(by_url), '(?s)Verdict +refused.*item="7"')
        self.assertRegex(self.type(by_file), "Verdict +allowed")

    def test_dashboard(self):
        rules = f"store: {Redis(self.addCleanup).url}\nredis: {{timeout: 20s}}\n" + self.rules.read_text()
        self.write("rules.yaml", rules)
        self.write("new-rules.yaml", rules.replace("10/h", "20/h"))
        server = self.start("weir serve rules.yaml")
        self.env["TOKEN"] = server.logged(r"#token=(\w+)\s")[1]
        self.type(*shell_blocks("docs/dashboard.md"))
        server.logged("event=published")
        self.assertIn("20/h", self.rules.read_text())
