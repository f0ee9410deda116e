"""The Redis protocol listener, with stock clients."""
import json
import socket
import subprocess

import redis

from harness import PATIENCE, ServerTest, until

TOKEN = "s3cret"

RUBY = """
require 'json'
require 'redis'
redis = Redis.new(url: ARGV[0], id: 'ruby', ssl_params: {ca_file: ARGV[1]})
replies = [redis.ping, redis.info['role'], redis.call('CL.THROTTLE', 'ruby', 4, 1, 3600)[0, 3]]
replies << redis.multi { |queue| 2.times { queue.call(*%w[WEIR.ACQUIRE hourly ATTRS user ruby]) } }.map { _1[1] }
replies << redis.pipelined { |pipe| 2.times { pipe.del('ruby') } }
puts replies.to_json
"""


def run(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done
    return done.stdout


class RespTest(ServerTest):
    def serve(self, *flags):
        server = super().serve("--resp", "0", *flags)
        self.port = server.port("resp")
        return server

    def client(self, **options):
        client = redis.Redis("127.0.0.1", self.port, decode_responses=True, socket_timeout=PATIENCE, **options)
        self.addCleanup(client.connection_pool.disconnect)
        return client


class OnMemory(RespTest):
    def test_redis_cli(self):
        self.serve()
        for protocol in "-2", "-3":
            cli = ["redis-cli", "-p", str(self.port), protocol, "--json"]
            self.assertEqual(json.loads(run(*cli, "CL.THROTTLE", protocol, "15", "30", "60")), [0, 16, 15, -1, 2])
            self.assertEqual(json.loads(run(*cli, "WEIR.ACQUIRE", "hourly", "ATTRS", "user", protocol)),
                             [1, 9, 0, 360000, "user", None, None])
        self.assertIn("summary", json.loads(run(*cli, "COMMAND", "DOCS"))["cl.throttle"])
        self.assertIn("errors: 0, replies: 3", run(*cli[:3], "--pipe", stdin="PING\r\n" * 3))

    def test_redis_py(self):
        self.serve()
        client = self.client(client_name="py", db=3)
        self.assertEqual((client.ping(), client.echo("é"), client.client_getname()), (True, "é", "py"))
        self.assertEqual(client.info()["loading"], 0)
        self.assertEqual(len(client.command()), client.command_count())
        for transaction in True, False:
            pipe = client.pipeline(transaction)
            for _ in range(600):
                pipe.execute_command("CL.THROTTLE", b"\xff\r\n", 499, 1, 3600)
            pipe.unlink(b"\xff\r\n", "unused").execute_command("WEIR.PEEK", "nowhere").ping()
            *throttled, deleted, error, pong = pipe.execute(raise_on_error=False)
            self.assertEqual([reply[:3] for reply in throttled],
                             [[0, 500, 499 - i] for i in range(500)] + [[1, 500, 0]] * 100)
            self.assertEqual((deleted, pong), (1, True))
            self.assertIn("unknown policy", str(error))

    def test_a_refund_and_a_peek(self):
        self.serve()
        throttle = self.client().execute_command
        self.assertEqual([throttle("CL.THROTTLE", "k", 4, 1, 3600, quantity)[:3] for quantity in (6, 5, 0, 1, -2)],
                         [[1, 5, 5], [0, 5, 0], [0, 5, 0], [1, 5, 0], [0, 5, 2]])

    def test_each_client_with_a_token_and_tls(self):
        cert, key = self.folder / "cert.pem", self.folder / "key.pem"
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
            "/CN=weir", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert)
        self.serve("--token-file", self.write("token", TOKEN), "--tls-cert", cert, "--tls-key", key)
        tls = {"ssl": True, "ssl_ca_certs": cert}
        self.assertTrue(self.client(password=TOKEN, **tls).ping())
        self.assertTrue(self.client(username="anyone", password=TOKEN, **tls).ping())
        self.assertRaises(redis.AuthenticationError, self.client(**tls).ping)
        self.assertRaisesRegex(redis.RedisError, "invalid username-password", self.client(password="x", **tls).ping)
        url = f"rediss://default:{TOKEN}@127.0.0.1:{self.port}/2"
        self.assertEqual(run("redis-cli", "-3", "-u", url, "--cacert", cert, "PING"), "PONG\n")
        self.assertEqual(json.loads(run("ruby", "-e", RUBY, url, cert)),
                         ["PONG", "master", [0, 5, 4], [9, 8], [1, 0]])

    def test_a_waiter_is_served_at_release_or_leaves_with_its_connection(self):
        server = self.serve()
        call = self.client().execute_command
        ticket = call("WEIR.ACQUIRE", "slot")[6]
        leaving = server.connect("resp").send(b"WEIR.ACQUIRE slot WAIT 600000\r\n")
        server.await_metric("waiters", 1)
        staying = server.connect("resp").send(b"WEIR.PEEK slot\r\nWEIR.ACQUIRE slot WAIT 600000\r\nQUIT\r\n")
        server.await_metric("waiters", 2)
        leaving.close()
        server.await_metric("waiters", 1)
        self.assertEqual(call("WEIR.RELEASE", ticket), 1)
        self.assertRegex(staying.stream.read(),
                         rb"(?s)^\*7\r\n:0\r\n.*busy.*\*7\r\n:1\r\n.*\$24\r\n\w+\r\n\+OK\r\n$")

    def test_a_client_that_stops_sending_is_answered(self):
        client = self.serve().connect("resp")
        client.send(b"MULTI\nCL.THROTTLE k 0 1 60\nDEL k\nEXEC\n*2\r\n$4\r\nECHO\r\n$5\r\ncut")
        client.socket.shutdown(socket.SHUT_WR)
        self.assertTrue(client.stream.read().endswith(b"*2\r\n*5\r\n:0\r\n:1\r\n:0\r\n:-1\r\n:60\r\n:1\r\n"))


class OnRedis(OnMemory):
    def serve(self, *flags):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        log = self.write("redis.log", "")
        store = subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                                  "--logfile", log], cwd=self.folder)
        self.addCleanup(store.wait)
        self.addCleanup(store.kill)
        until(lambda: "Ready to accept" in log.read_text())
        self.write("rules.yaml", self.rules.read_text() + "redis: {timeout: 20s}\n")
        return super().serve("--store", f"redis://127.0.0.1:{port}", *flags)


class Guards(RespTest):
    def assert_ends_with(self, client, cause):
        self.assertIn(cause, client.stream.read().splitlines()[-1])

    def test_a_web_page_runs_no_command(self):
        server = self.serve()
        for start in b"POST / HTTP/1.1\r\n", b"PUT / HTTP/1.1\r\nHost: localhost\r\n":
            page = server.connect("resp").send(start + b"\r\nWEIR.PAUSE slot FOR 1h\r\n")
            self.assert_ends_with(page, b"not HTTP")
        self.assertEqual(self.client().execute_command("WEIR.PEEK", "slot")[0], 1)

    def test_it_needs_a_token_off_loopback(self):
        self.assert_will_not_start(["--resp", "0.0.0.0:0"], 78, "--no-auth resp")

    def test_less_is_allowed_before_auth(self):
        server = self.serve("--token-file", self.write("token", TOKEN))
        for data, cause in [(b"*11\r\n", b"10 words at most before AUTH"), (b"*1\r\n$20000\r\n", b"before AUTH"),
                            (b"x" * 20000, b"before AUTH"), (b"AUTH guess\r\n" * 100, b"WRONGPASS"),
                            (b"HELLO 3\r\n" * 100, b"NOAUTH")]:
            self.assert_ends_with(server.connect("resp").send(data), cause)
        client = server.connect("resp").send(f"AUTH {TOKEN}\nDEL {'k ' * 20}\nRESET\nPING\nQUIT\n".encode())
        self.assertEqual(client.stream.read(),
                         b"+OK\r\n:0\r\n+RESET\r\n-NOAUTH Authentication required.\r\n+OK\r\n")

    def test_sizes(self):
        server = self.serve()
        client = self.client()
        self.assertEqual(len(client.echo("x" * 1_000_000)), 1_000_000)
        self.assert_ends_with(server.connect("resp").send(b"x" * 1_100_000), b"1048576 bytes at most")
        for commands in b"PING\n" * 10_001, (b"ECHO " + b"x" * 100_000 + b"\n") * 21:
            replies = server.connect("resp").send(b"MULTI\n" + commands + b"EXEC\nQUIT\n").stream.read()
            self.assertRegex(replies[-200:], rb"MULTI may hold .*\r\n-EXECABORT .*\r\n\+OK\r\n$")

    def test_only_slow_clients_and_strangers_time_out(self):
        server = self.serve("--token-file", self.write("token", TOKEN), "--client-timeout", "1s",
                            "--idle-timeout", "100ms")
        login = f"AUTH {TOKEN}\r\n".encode()
        pooled = server.connect("resp").send(login)
        slow = server.connect("resp").send(login + b"*2\r\n$4\r\nECHO\r\n$100\r\nx")
        self.assertTrue(server.connect("resp").ended())
        self.assert_ends_with(slow, b"took too long")
        self.assertEqual(pooled.send(b"PING\r\nQUIT\r\n").stream.read(), b"+OK\r\n+PONG\r\n+OK\r\n")

    def test_a_full_or_stopping_server_says_so(self):
        server = self.serve("--max-connections", "1")
        waiter = server.connect("resp").send(b"WEIR.ACQUIRE slot\r\nWEIR.ACQUIRE slot WAIT 600000\r\n")
        server.await_metric("waiters", 1)
        self.assert_ends_with(server.connect("resp").send(b"PING\r\n"), b"max number of clients reached")
        server.stop()
        self.assert_ends_with(waiter, b"shutting down")
