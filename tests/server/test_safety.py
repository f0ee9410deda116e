"""Flags, access, TLS, and the limits on connections and slow clients."""
import resource
import select
import ssl
import subprocess

from harness import PATIENCE, ServerTest, request, until

ACQUIRE = "/v1/acquire/hourly?user=a"


class Startup(ServerTest):
    def test_bad_flags(self):
        empty, two_words = self.write("empty", "\n"), self.write("words", "one two\n")
        for flags, exit_code, cause in [
            (["--http", "0.0.0.0:0"], 78, "--token-file"),
            (["--http", ":0", "--no-auth", "admin"], 78, "--no-auth http"),
            (["--admin", "[::]:0"], 78, "--no-auth admin"),
            (["--no-auth", "htp"], 64, '"http"'),
            (["--http", "127.0.0.1:70000"], 64, "not an address"),
            (["--http", "127.0.0.1"], 64, "not an address"),
            (["--http", "off", "--admin", "off"], 64, "off"),
            (["--threads", "0"], 64, "--threads"),
            (["--idle-timeout", "5"], 64, "--idle-timeout"),
            (["--token-file", ""], 64, "--token-file"),
            (["--token-file", "missing"], 78, "No such file"),
            (["--token-file", empty], 78, "empty"),
            (["--token-file", two_words], 78, "one word"),
            (["--tls-cert", empty], 64, "--tls-key"),
            (["--tls-cert", empty, "--tls-key", empty], 78, "certificate"),
        ]:
            with self.subTest(flags=flags):
                self.assert_will_not_start(flags, exit_code, cause)

    def test_variables_are_checked_like_flags(self):
        self.assert_will_not_start([], 64, "--max-keys", env={"WEIR_MAX_KEYS": "many"})
        self.assert_will_not_start([], 78, "--token-file", env={"WEIR_HTTP": "0.0.0.0:0"})

    def test_another_store_is_refused_without_showing_its_password(self):
        log = self.assert_will_not_start(["--store", "redis://:hunter2@127.0.0.1:1"], 69, "Redis")
        self.assertNotIn("hunter2", log)

    def test_bad_rules(self):
        self.write("rules.yaml", "policies:\n  p: {limits: {a: {token_buckit: 1/s}}}")
        self.assert_will_not_start([], 78, "rules.yaml:2")

    def test_a_port_is_not_shared(self):
        self.assert_will_not_start(["--http", f"127.0.0.1:{self.serve().port()}"], 69, "in use")

    def test_a_listener_can_be_off(self):
        server = self.serve("--admin", "off", "--http", "localhost:0", "--store", "memory")
        self.assertEqual(server.call(ACQUIRE).status, 200)
        self.assertNotIn("admin listening", server.log)


class Access(ServerTest):
    def test_a_token(self):
        server = self.serve("--token-file", self.write("token", "\ufeffs3cret\r\n"))
        for header in "X: y", *(f"Authorization: Bearer {guess}" for guess in ("s3cre", "s3creT", "")):
            reply = server.call(ACQUIRE, headers=[header])
            self.assert_problem(reply, 401, "token")
            self.assertEqual(reply.headers["WWW-Authenticate"], "Bearer")
        self.assertEqual(server.call("/metrics", method="GET", listener="admin").status, 200)
        client = server.connect()
        self.assertEqual(client.call("/healthz", method="GET").status, 200)
        proofs = "Authorization: Bearer s3cret", "authorization: bearer  s3cret", "x-weir-token: s3cret"
        left = [client.call(ACQUIRE, headers=[header, "Origin: http://app.test"]).json["remaining"]
                for header in proofs]
        self.assertEqual(left, [9, 8, 7])
        self.assertEqual(client.call(ACQUIRE).status, 401)

    def test_no_auth_opens_only_the_listener_named(self):
        server = self.serve("--no-auth", "admin", env={"WEIR_TOKEN_FILE": str(self.write("token", "s3cret"))})
        self.assertEqual(server.metric("waiters"), 0)
        self.assertEqual(server.call(ACQUIRE).status, 401)
        server.stop()
        server = self.serve("--token-file", "token", "--no-auth", "admin", "--no-auth", "http")
        self.assertEqual((server.call(ACQUIRE).status, server.metric("waiters")), (200, 0))

    def test_a_web_page_cannot_drive_an_open_listener(self):
        server = self.serve()
        for origin in "http://page.test", "null":
            self.assert_problem(server.call(ACQUIRE, headers=[f"Origin: {origin}"]), 403, "Origin")
        self.assertEqual(self.admitted(server, 11), 10)


class Tls(ServerTest):
    def setUp(self):
        super().setUp()
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=weir "
                       "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
                       cwd=self.folder, check=True, capture_output=True)
        self.flags = "--tls-cert", "cert.pem", "--tls-key", "key.pem"
        self.trust = ssl.create_default_context(cafile=self.folder / "cert.pem")

    def test_on_every_listener(self):
        server = self.serve(*self.flags)
        self.assertTrue(server.connect().send(request(ACQUIRE)).ended())
        url = f"https://127.0.0.1:{server.port()}{ACQUIRE}"
        curl = subprocess.run(["curl", "-q", "--noproxy", "*", "-sS", "--cacert", "cert.pem", "-X", "POST", url],
                              cwd=self.folder, capture_output=True, check=True, timeout=PATIENCE)
        self.assertIn(b'"remaining":9', curl.stdout)
        self.assertIn(b"weir_waiters", server.connect("admin", self.trust).call("/metrics", method="GET").body)

    def test_large_messages_and_closing(self):
        server = self.serve(*self.flags)
        for version in ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2:
            self.trust.maximum_version = version
            client = server.connect(tls=self.trust)
            self.assertEqual(len(client.call("/v1/batch", [{"policy": "plenty"}] * 10000).json), 10000)
            self.assert_problem(client.call(ACQUIRE, b" " * 3_000_000), 413, "body")
            self.assertTrue(client.ended())

    def test_a_disconnect_leaves_the_queue(self):
        server = self.serve(*self.flags, "--no-tls", "admin")
        client = server.connect(tls=self.trust)
        client.call("/v1/acquire/slot")
        client.send(request("/v1/acquire/slot?wait=1h"))
        server.await_metric("waiters", 1)
        client.close()
        server.await_metric("waiters", 0)


class Connections(ServerTest):
    def test_one_too_many_is_told_so(self):
        server = self.serve("--max-connections", "2")
        held = [server.connect(), server.connect()]
        self.assertEqual([client.call(ACQUIRE).status for client in held], [200, 200])
        self.assert_problem(server.call(ACQUIRE), 503, "too many connections")
        self.assert_problem(server.connect().reply(), 503, "too many connections")
        self.assertEqual(server.metric("waiters"), 0)
        held[0].close()
        until(lambda: server.call(ACQUIRE).status == 200)

    def test_clients_leave_descriptors_for_saving(self):
        server = self.serve("--save-every", "50ms", wrapper=["prlimit", "--nofile=100:100"])
        server.logged("limit on open files is 100")
        crowd = [server.connect() for _ in range(120)]
        self.assertEqual(crowd[0].call(ACQUIRE).status, 200)
        until(lambda: list(self.folder.glob("state/weir/*.state")))
        self.assertEqual(server.metric("save_failures_total"), 0)

    def test_running_out_of_descriptors_is_survived(self):
        server = self.serve("--state", "none")
        earlier = server.connect()
        earlier.call(ACQUIRE)
        limit = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limit[1]))
        client = server.connect().send(request(ACQUIRE))
        server.logged("cannot accept")
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limit)
        self.assertEqual((client.reply().status, earlier.call(ACQUIRE).status), (200, 200))

    def test_a_request_that_trickles_is_cut_off(self):
        server = self.serve("--client-timeout", "500ms")
        for start, more in [(b"POST /v1/batch HTTP/1.1\r\n", b"A: b\r\n"),
                            (request(ACQUIRE, b" " * 9999)[:200], b" ")]:
            client = server.connect().send(start)
            until(lambda: select.select([client.send(more).socket], [], [], 0)[0])
            self.assert_problem(client.reply(), 408, "too long")
        self.assertTrue(server.connect().ended())

    def test_large_bodies_share_one_budget_while_they_arrive(self):
        server = self.serve("--client-timeout", "5min")
        whole = request("/v1/acquire/plenty", b" " * 2**20)
        clients = [server.connect().send(whole[:-1]) for _ in range(260)]
        refused = until(lambda: select.select([client.socket for client in clients], [], [], 0)[0])
        reply = next(client for client in clients if client.socket in refused).reply()
        self.assert_problem(reply, 503, "large bodies")
        self.assertEqual(server.call("/v1/acquire/plenty", b"{}").status, 200)
        for client in clients:
            client.close()
        until(lambda: server.call("/v1/acquire/plenty", b" " * 2**20).status == 200)

    def test_an_idle_connection_is_closed(self):
        client = self.serve("--idle-timeout", "200ms", "--client-timeout", "1h").connect()
        self.assertEqual(client.send(request(ACQUIRE) + b"\r\n").reply().status, 200)
        self.assertTrue(client.ended())

    def test_a_client_that_does_not_read_is_held_back_and_then_dropped(self):
        server = self.serve("--client-timeout", "500ms")
        client = server.connect()
        with self.assertRaises(ConnectionError):
            for _ in range(500):
                client.send(request("/v1/acquire/plenty") * 1000)
        self.assertGreater(server.call("/v1/peek/plenty").json["remaining"], 800_000)
