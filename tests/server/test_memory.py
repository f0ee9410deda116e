"""A cap on memory, and the most that clients can make the server hold. Sanitizers cannot run under such a cap."""
import contextlib
import resource
import select
import socket
import subprocess

from gateway_harness import GatewayTest, get
from harness import PATIENCE, RULES, WEIR, ServerTest, request, until
from shortage_harness import MiB, capped, memory, new_keys

ACQUIRE = "/v1/acquire/hourly?user=a"
CAP = 96 * MiB
LARGE_RULES = RULES + "x-list: [" + "0," * 900_000 + "]\n"


def send_what_fits(clients, data):
    for client in clients:
        client.setblocking(False)
        with contextlib.suppress(OSError):
            client.send(data)


class Capped(ServerTest):
    def serve_capped(self, *flags, kind="as"):
        server = self.serve("--state", kind, *flags, wrapper=["prlimit", f"--{kind}={CAP}:unlimited"])
        self.client = server.connect()
        self.assertEqual(self.client.call(ACQUIRE).json["remaining"], 9)
        return server

    def flood_with_keys(self, server):
        """Until the first refusal. Each key has a ticket too, so that few will do."""
        items = ",".join(f'{{"policy":"hourly","hold":"1h","attrs":{{"user":"#.{key}"}}}}' for key in range(200))
        for batch in range(0, 20_000, 20):
            for number in range(batch, batch + 20):
                self.client.send(request("/v1/batch", f"[{items.replace('#', str(number))}]".encode()))
            if [reply for reply in (self.client.reply() for _ in range(20)) if b"overload" in reply.body]:
                return server.logged("the store is full")
        self.fail("no key was refused")

    def test_the_store_is_fitted_to_it(self):
        for kind in "as", "data":
            with self.subTest(kind):
                server = self.serve_capped(kind=kind)
                server.logged("the store may take 25 MiB")
                self.flood_with_keys(server)
                self.assertEqual(server.call(ACQUIRE, b" " * MiB).json["remaining"], 8)
                self.assertNotIn("out of memory", server.log)
                server.stop()

    def test_but_not_if_the_rules_give_its_size(self):
        self.write("rules.yaml", self.rules.read_text() + "memory: {max_bytes: 1GiB}\n")
        self.assertNotIn("the store may take", self.serve_capped().log)

    def test_a_store_that_is_let_outgrow_it_is_full_there(self):
        server = self.serve_capped("--max-bytes", "1GiB")
        self.flood_with_keys(server)
        self.assertEqual(self.client.call(ACQUIRE).json["remaining"], 8)
        with capped(server, resource.RLIMIT_AS, 2 * CAP):
            until(lambda: b"overload" not in new_keys(server, "later", self.client).body)
            server.stop()
        self.assert_will_not_start(["--state", "as"], 71, "out of memory", wrapper=["prlimit", f"--as={CAP // 2}"])
        self.assertEqual(self.serve("--state", "as").call(ACQUIRE).json["remaining"], 7)

    def test_connections_that_outgrow_it_are_shed(self):
        server = self.serve_capped("--client-timeout", "1h")
        with capped(server, resource.RLIMIT_AS, memory(server, "VmSize")):
            crowd = [server.connect() for _ in range(600)]
            send_what_fits([client.socket for client in crowd], request("/v1/auth?" + "x" * 60_000)[:60_000])
            server.logged("out of memory")
            for client in crowd:
                client.close()
        until(lambda: self.is_served(server))
        self.assertEqual(server.call(ACQUIRE).json["remaining"], 8)

    def is_served(self, server):
        with contextlib.suppress(OSError, AssertionError):
            return server.call("/v1/peek/plenty", b" " * MiB).status == 200

    def test_rules_that_do_not_fit_are_taken_once_they_do(self):
        server = self.serve_capped()
        self.write("rules.yaml", LARGE_RULES.replace("10/h", "20/h"))
        server.logged("the old rules stay: out of memory")
        self.assertEqual(self.client.call(ACQUIRE).json["remaining"], 8)
        with capped(server, resource.RLIMIT_AS, 10 * CAP):
            server.logged("reloaded the rules")
            self.assertEqual(self.client.call(ACQUIRE).json["remaining"], 17)
            server.stop()

    def test_a_command_says_so(self):
        command = ["prlimit", f"--as={CAP // 2}", WEIR, "check", self.write("large.yaml", LARGE_RULES)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (71, "", "out of memory\n"))


class Crowds(GatewayTest):
    """Under this cap each pool has 4 MiB, and 300 connections would hold many times that without one."""

    def setUp(self):
        super().setUp()
        self.server = self.serve("--gateway", "0", "--client-timeout", "1h", "--max-connections", "400",
                                 rules=self.rules_for("policy: none"), wrapper=["prlimit", f"--data={CAP}"])
        self.at_rest = memory(self.server, "VmHWM")

    def crowd(self, listener):
        for _ in range(300):
            client = self.enterContext(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)  # which keeps the kernel's buffers small
            client.connect(("127.0.0.1", self.server.port(listener)))
            yield client

    def assert_within_bounds(self):
        for _ in range(20):  # each takes a round of the server's
            self.assertEqual(self.server.call("/v1/peek/open").status, 200)
        self.assertLess(memory(self.server, "VmHWM") - self.at_rest, 30 * MiB)
        self.assertNotIn("out of memory", self.server.log)

    def test_requests_behind_waiters(self):
        self.server.call("/v1/acquire/slot")
        send_what_fits(self.crowd("http"), request("/v1/acquire/slot?wait=1h") + b" " * 300_000)
        self.server.await_metric("waiters", 300)
        self.assert_within_bounds()

    def test_connections_that_have_had_a_large_body(self):
        for _ in range(300):
            self.assertEqual(self.server.connect().call("/v1/peek/open", b" " * 125_000).status, 200)
        self.assert_within_bounds()

    def test_answers_that_are_not_read(self):
        send_what_fits(self.crowd("http"), request("/v1/batch", [{"policy": "x"}] * 900) * 2)
        self.server.logged("large answers unread")
        self.assert_within_bounds()

    def test_downloads_that_are_not_read(self):
        for client in self.crowd("gateway"):
            client.send(get())
            call = self.upstream.accept().read_head()
            send_what_fits([call.socket], b"HTTP/1.1 200 OK\r\n\r\n" + bytes(400_000))
        self.assert_within_bounds()
        self.assertEqual(select.select(self.upstream.calls[:100], [], [], 0)[0], [])
