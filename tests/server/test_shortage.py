"""Too few descriptors and a full disk: nothing is lost, the log says why, and it all comes back by itself."""
import os
import resource
import select
import signal
import subprocess

from admin_harness import Admin
from envoy_harness import CONFIG, PING, Wire, frame
from gateway_harness import GatewayTest, get
from harness import PATIENCE, RULES, WEIR, Client, ServerTest, request, until
from redis_harness import RedisTest
from shortage_harness import capped, full_disk, no_descriptors
from test_publishing import Nodes

ACQUIRE = "/v1/acquire/hourly?user=a"
HEALTH = request("/healthz", method="GET")
LONG_COMMENT = f"# {'x' * 200_000}\n"


def line_with(word, pipe):
    while select.select([pipe], [], [], PATIENCE)[0]:
        if word in (line := pipe.readline()):
            return line
    raise AssertionError(f"no line has {word}")


class Descriptors(GatewayTest):
    def test_every_listener_waits_for_one(self):
        self.start("policy: none", flags=["--resp", "0", "--grpc", "0"])
        self.server.port("gateway")
        with no_descriptors(self.server):
            web = [self.server.connect(name).send(HEALTH) for name in ("http", "admin")]
            proxied, redis, wire = self.send(get(method="CONNECT")), self.server.connect("resp"), Wire(self.server)
            self.server.logged("cannot accept connections: Too many open files")
        self.assertEqual([client.reply().status for client in (*web, proxied)], [200, 200, 405])
        self.assertEqual(redis.send(b"PING\r\n").stream.readline(), b"+PONG\r\n")
        wire.send(frame(PING, payload=bytes(8))).next(PING)

    def test_the_gateways_lack_is_no_failure_of_its_upstream(self):
        self.start("policy: touchy", policies="""  touchy:
    limits: {db: {concurrency: 1}}
    breaker: {min_calls: 1, window: 1h, open_for: 1h, failure_rate: 1%}""")
        client = self.server.connect("gateway")
        self.assertEqual(client.send(get("/", "Host: second")).reply().status, 400)
        for _ in "before its address is looked up", "and after":
            with no_descriptors(self.server):
                self.assert_problem(client.send(get()).reply(), 503, "was not sent")
            call, reply = self.carry(get(), b"HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n", client)
            self.assertEqual((reply.status, call.rest()), (204, b""))
        self.server.logged("cannot open a connection to an upstream: Too many open files")

    def test_reloading_and_saving_catch_up(self):
        self.write("envoy.yaml", CONFIG)
        server = self.serve("--state", "usage", "--save-every", "50ms", "--envoy-config", "envoy.yaml")
        client = server.connect()
        client.call("/healthz", method="GET")
        with no_descriptors(server):
            self.write("rules.yaml", RULES.replace("10/h", "20/h"))
            self.write("envoy.yaml", CONFIG.replace("domain: d", "domain: e"))
            server.process.send_signal(signal.SIGHUP)
            self.assertEqual(client.call(ACQUIRE).json["remaining"], 9)
            server.logged("cannot read the rules: Too many open files")
            server.logged("usage is not saved: .*Too many open files")
        for line in "saved again", "reloaded the rules", "reloaded the Envoy":
            server.logged(line)
        server.crash()
        self.assertEqual(self.serve("--state", "usage").call(ACQUIRE).json["remaining"], 18)

    def test_too_few_to_start(self):
        self.assert_will_not_start(["--threads", "8"], 71, "Too many open files",
                                   wrapper=["prlimit", "--nofile=20"])


class DescriptorsForRedis(RedisTest):
    def test_it_is_an_outage(self):
        server = self.serve()
        client = server.connect()
        self.assertEqual(client.call(ACQUIRE).json["remaining"], 9)
        with no_descriptors(server):
            self.redis("CLIENT", "KILL", "TYPE", "normal")
            until(lambda: client.call("/v1/peek/plenty").json.get("degraded"))
            server.logged("Redis.*Too many open files")
        self.await_recovery([server], "/v1/peek/plenty")
        self.assertEqual(client.call(ACQUIRE).json["remaining"], 8)


class Publications(Nodes):
    def setUp(self):
        super().setUp()
        self.a, self.b = self.start("a"), self.start("b")
        self.await_states(self.a, a=None, b=None)

    def test_one_that_could_not_be_taken_is_taken_later(self):
        with no_descriptors(self.b.server):
            self.publish(self.a, "10/h", "20/h")
            self.b.server.logged("are refused.*Too many open files")
        self.await_states(self.a, a="published", b="published")
        self.assertEqual(self.b.size(), 20)
        self.assert_file("b", "20/h")

    def test_one_that_could_not_be_saved_is_saved_later(self):
        with full_disk(self.b.server):
            self.publish(self.a, "  hourly:", f"{LONG_COMMENT}  hourly:")
            self.b.server.logged("kept only in memory, because .*File too large")
            self.assert_file("b", "10/h")
        self.await_states(self.a, a="published", b="published")
        self.assertIn(LONG_COMMENT, self.file_of("b").read_text())
        self.assertEqual(self.b.server.log.count("kept only in memory"), 1)


class Disk(ServerTest):
    def test_an_edit_leaves_the_rules_whole(self):
        admin = Admin(self.serve("--state", "none"))
        files = set(self.folder.iterdir())
        with full_disk(admin.server):
            self.assert_problem(admin.edit("10/h, per: user}}}", f"20/h, per: user}}}}}} {LONG_COMMENT}"), 500,
                                "not saved")
        self.assertEqual((self.rules.read_text(), admin.size(), set(self.folder.iterdir())), (RULES, 10, files))
        self.assertEqual((admin.edit("10/h", "20/h").status, admin.size()), (200, 20))

    def command(self, *arguments, stdout=subprocess.DEVNULL):
        lines = (f'{{"time": {second}, "ip": "192.0.2.1", "user": "a"}}\n' for second in range(5000))
        self.write("log", "".join(lines))
        return subprocess.run(["prlimit", "--fsize=10000", WEIR, *arguments], cwd=self.folder, stdout=stdout,
                              stderr=subprocess.PIPE, text=True, timeout=PATIENCE)

    def test_commands_fail_when_their_output_does(self):
        replay = "replay", self.rules, "log", "--policy", "hourly"
        for arguments in [replay, (*replay, "--decisions"), ("suggest", "log"), ("check", self.rules),
                          ("explain", self.rules, "plenty"), ("completions", "bash"), ("--help",)]:
            with self.subTest(arguments), open("/dev/full", "w") as full:
                result = self.command(*arguments, stdout=full)
                self.assertEqual(result.returncode, 74, result.stderr)
                self.assertIn("cannot", result.stderr)

    def test_an_earlier_report_stays(self):
        report = self.write("report.html", "earlier")
        result = self.command("replay", self.rules, "log", "--policy", "hourly", "--html", report)
        self.assertEqual((result.returncode, result.stderr), (74, f"{report}: cannot write: File too large\n"))
        self.assertEqual([file.read_text() for file in self.folder.glob("report*")], ["earlier"])

    def test_a_log_that_nobody_reads_holds_nothing_up(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        log = self.enterContext(open(fifo, "r+b", buffering=0))
        server = self.launch("--max-connections", "1", "--admin", "off",
                             wrapper=["sh", "-c", 'exec "$@" 2>fifo', "-"])
        port = int(line_with(b"listening", log).rpartition(b":")[2])
        while select.select([], [log], [], 0)[1]:
            log.write(b"\n" * select.PIPE_BUF)
        first, second = Client(port), Client(port)  # the second is worth a line
        self.assertEqual((second.call(ACQUIRE).status, first.call(ACQUIRE).status), (503, 200))
        first.close(), second.close()
        self.assertRegex(line_with(b"log_lost", log), rb"lines=\d")
        server.stop()

    def test_nor_does_one_on_a_full_disk(self):
        server = self.serve()
        server.port("admin"), server.logged("dashboard is at")
        client = server.connect()
        with capped(server, resource.RLIMIT_FSIZE, len(server.log) + 5):
            self.write("rules.yaml", RULES.replace("10/h", "20/h"))
            until(lambda: client.call("/v1/peek/hourly?user=a").json["remaining"] == 20 and server.log[-1] != "\n")
        server.logged(r"\n\S+ error: some lines could not be written")
