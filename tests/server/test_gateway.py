"""What the gateway forwards, and how."""
import contextlib
import gzip
import select
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import threading

from gateway_harness import (CHUNKED, GatewayTest, Upstream, chunk, get, make_certificate, post, read_chunk,
                             read_chunks, response)
from harness import until
from redis_servers import reserve_port
from test_proxies import NGINX_MAIN

CHUNKS = "Transfer-Encoding: chunked"
UPGRADE = "Connection: Upgrade", "Upgrade: websocket"
SWITCHED = b"HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n"


class Bodies(GatewayTest):
    def setUp(self):
        super().setUp()
        self.start("policy: open")

    def test_a_request_and_its_response(self):
        call, reply = self.carry(post(b"hello", "X-A: 1", "X-A: 2", target="/a%20b?c=%2F&d"),
                                 response(b"made", "201 Made", "Set-Cookie: a", "Set-Cookie: b"))
        self.assertEqual((call.line, call.headers.get_all("X-A"), call.headers["Host"], call.body()),
                         ("POST /a%20b?c=%2F&d HTTP/1.1", ["1", "2"], "weir", b"hello"))
        self.assertEqual((reply.status, reply.headers.get_all("Set-Cookie"), reply.body),
                         (201, ["a", "b"], b"made"))
        self.assertIn('"all";r=999999', reply.headers["RateLimit"])

    def test_pipelined_requests_keep_their_order_and_share_connections(self):
        client = self.send(b"".join(get(f"/{number}") for number in range(20)))
        for _ in range(20):
            call = self.upstream.next()
            call.send(response(call.target.encode()))
        self.assertEqual([client.reply().body for _ in range(20)], [b"/%d" % number for number in range(20)])
        self.assertLess(len(self.upstream.calls), 10)

    def test_chunks_pass_as_they_come_with_their_trailers(self):
        client = self.send(get("/", CHUNKS, method="POST") + b"3;x=y\r\none\r\n")
        call = self.upstream.next()
        self.assertEqual(read_chunk(call.stream), b"one")
        client.send(chunk(b"two") + b"0\r\nSum: 1\r\nX-Forwarded-For: 192.0.2.1\r\nHost: other\r\n\r\n")
        self.assertEqual(read_chunks(call.stream), (b"two", {"Sum": "1"}))
        call.send(CHUNKED)
        self.assertEqual(client.reply().headers["Transfer-Encoding"], "chunked")
        for event in b"data: 1\n\n", b"data: 2\n\n":
            call.send(chunk(event))
            self.assertEqual(read_chunk(client.stream), event)
        call.send(b"0\r\nSum: 2\r\n\r\n")
        self.assertEqual(read_chunks(client.stream), (b"", {"Sum": "2"}))

    def test_a_response_that_trickles_in(self):
        client, call = self.send(get()), self.upstream.next()
        for byte in CHUNKED + chunk(b"one") + chunk(b"two") + b"0\r\nSum: 2\r\n\r\n":
            call.send(bytes([byte]))
        self.assertEqual((client.reply().status, read_chunks(client.stream)), (200, (b"onetwo", {"Sum": "2"})))

    def test_a_status_with_no_reason(self):
        whole = b"HTTP/1.1 103\r\n\r\nHTTP/1.1 200\r\nContent-Length: 14\r\n\r\nHTTP/1.1 200\r\n"
        for size in len(whole), 13, 1:
            client, call = self.send(get()), self.upstream.next()
            for start in range(0, len(whole), size):
                call.send(whole[start:start + size])
            self.assertEqual((client.reply().status, client.reply().body), (103, b"HTTP/1.1 200\r\n"))

    def test_a_question_about_the_whole_server(self):
        call, reply = self.carry(get("*", method="OPTIONS"))
        self.assertEqual((call.line, reply.status), ("OPTIONS * HTTP/1.1", 200))

    def test_a_body_that_ends_with_its_connection(self):
        client = self.send(get())
        self.upstream.next().send(b"HTTP/1.0 200 OK\r\n\r\nall of it").close()
        client.reply()
        self.assertEqual(read_chunks(client.stream), (b"all of it", {}))
        self.assertEqual(self.carry(get(), client=client)[1].body, b"ok")

    def test_an_old_client_gets_no_chunks(self):
        client = self.send(b"GET / HTTP/1.0\r\n\r\n")
        call = self.upstream.next().send(b"HTTP/1.1 103 Early Hints\r\n\r\n" + CHUNKED + chunk(b"old") + chunk(b""))
        self.assertEqual(call.headers["Host"], f"127.0.0.1:{self.upstream.port}")
        self.assertEqual((client.reply().status, client.stream.read()), (200, b"old"))

    def test_responses_with_no_body(self):
        client = self.server.connect("gateway")
        for method, status, length in ("HEAD", 200, "9"), ("GET", 304, "9"), ("GET", 204, None):
            client.send(get(method=method))
            self.upstream.next().send(b"HTTP/1.1 %d X\r\nContent-Length: 9\r\n\r\n" % status)
            reply = client.reply(has_body=False)
            self.assertEqual((reply.status, reply.headers["Content-Length"]), (status, length))
        self.assertEqual(self.carry(get(), client=client)[1].body, b"ok")

    def test_continue_and_early_hints(self):
        client = self.send(get("/", "Expect: 100-continue", "Content-Length: 2", method="PUT"))
        call = self.upstream.next()
        self.assertEqual((client.reply().status, call.headers["Expect"]), (100, None))
        client.send(b"hi")
        self.assertEqual(call.body(), b"hi")
        call.send(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + response())
        self.assertEqual((client.reply().headers["Link"], client.reply().body), ("</a>", b"ok"))

    def test_a_response_before_the_request_has_ended(self):
        client = self.send(get("/", "Content-Length: 9999999", method="PUT") + bytes(100_000))
        self.upstream.next().send(response(b"too big", "413 No")).close()
        reply = client.reply()
        self.assertEqual((reply.status, reply.body, reply.headers["Connection"]), (413, b"too big", "close"))
        self.assertTrue(client.ended())

    def test_a_broken_response_is_never_taken_for_whole(self):
        for start, rest in (response(b"whole")[:-2], b"who"), (CHUNKED + chunk(b"part"), chunk(b"part")):
            client = self.send(get())
            self.upstream.next().send(start).close()
            client.reply(has_body=False)
            self.assertEqual(client.stream.read(), rest)
        client = self.send(b"GET / HTTP/1.0\r\n\r\n")
        self.upstream.next().send(CHUNKED + chunk(b"part")).close()
        self.assertRaises(ConnectionResetError, client.stream.read)

    def pour(self, source, sink):
        """The sender must come to a stop while nothing is read, and then all must arrive in order."""
        block, blocks = bytes(range(251)) * 4000, 64
        source.socket.setblocking(False)
        sent = 0
        while select.select([], [source.socket], [], 0.2)[1]:
            sent += source.socket.send(block[sent % len(block):])
            self.assertLess(sent, len(block) * blocks)
        source.socket.setblocking(True)
        sender = threading.Thread(target=source.send, args=((block * blocks)[sent:],))
        sender.start()
        self.addCleanup(sender.join)
        self.assertTrue(all([sink.stream.read(len(block)) == block for _ in range(blocks)]))

    def test_a_slow_reader_holds_back_the_sender_both_ways(self):
        length = f"Content-Length: {251 * 4000 * 64}"
        client = self.send(get("/", length, method="PUT"))
        call = self.upstream.next()
        self.pour(client, call)
        call.send(f"HTTP/1.1 200 OK\r\n{length}\r\n\r\n".encode())
        client.reply(has_body=False)
        self.pour(call, client)

    def test_websocket(self):
        client = self.send(get("/", *UPGRADE, "Sec-WebSocket-Key: k") + b"early")
        call = self.upstream.next().send(SWITCHED + b"first")
        self.assertEqual([call.headers[name] for name in ("Connection", "Upgrade", "Sec-WebSocket-Key")],
                         ["Upgrade", "websocket", "k"])
        reply = client.reply()
        self.assertEqual((reply.status, reply.headers["Upgrade"], client.stream.read(5)),
                         (101, "websocket", b"first"))
        client.send(b" and last").close()
        self.assertEqual(call.rest(), b"early and last")

    def test_no_tunnel_without_both_sides_consent(self):
        client = self.send(get("/", *UPGRADE) + get("/next"))
        self.upstream.next().send(response())
        self.assertEqual(client.reply().status, 200)
        self.assertEqual(self.upstream.next().headers["X-Forwarded-For"], "127.0.0.1")
        call, reply = self.carry(get("/", "Connection: Upgrade", "Upgrade: h2c"), SWITCHED)
        self.assertEqual((call.headers["Upgrade"], reply.status), (None, 502))


class Heads(GatewayTest):
    CLAIMS = ("X-Forwarded-For: 192.0.2.9, 192.0.2.1", "X-Forwarded-Proto: https", "X-Forwarded-Host: shop",
              "Forwarded: for=192.0.2.7", "X-Real-IP: 192.0.2.1", "X_Forwarded_For: 192.0.2.8",
              "X-Forwarded-Port: 1")

    def test_an_untrusted_client_cannot_say_who_it_is(self):
        self.start("policy: once")
        self.assertEqual(dict(self.carry(get("/", *self.CLAIMS))[0].headers), {
            "Host": "weir", "X-Forwarded-For": "127.0.0.1", "X-Forwarded-Proto": "http", "X-Forwarded-Host": "weir",
            "Forwarded": 'for=127.0.0.1;host="weir";proto=http'})
        self.assertEqual(self.send(get("/", "X-Forwarded-For: 192.0.2.2")).reply().status, 429)

    def test_a_trusted_proxy_can(self):
        self.start("policy: once", top="trusted_proxies: [127.0.0.1]")
        self.assertEqual(dict(self.carry(get("/", *self.CLAIMS))[0].headers), {
            "Host": "weir", "X-Forwarded-For": "192.0.2.9, 192.0.2.1, 127.0.0.1", "X-Forwarded-Proto": "https",
            "X-Forwarded-Host": "shop", "Forwarded": 'for=192.0.2.1;host="shop";proto=https',
            "X-Real-IP": "192.0.2.1", "X-Forwarded-Port": "1"})
        call, _ = self.carry(get("/", "X-Forwarded-For: 2001:db8::1"))
        self.assertIn('for="[2001:db8::1]"', call.headers["Forwarded"])
        self.assertEqual(self.send(get("/", "X-Forwarded-For: 192.0.2.1")).reply().status, 429)

    def test_hop_by_hop_headers(self):
        self.start("policy: user, attrs: {user: header.x-user}")
        call, reply = self.carry(
            post(b"hi", "Connection: x-hop, X-User, Content-Length, Host, X-Forwarded-For", "X-Hop: 1", "X-User: a",
                 "Keep-Alive: 1", "TE: trailers", "Proxy-Authorization: x", "Transfer_Encoding: chunked"),
            response(b"ok", "200 OK", "Connection: x-hop, content-length", "X-Hop: 1", "Keep-Alive: timeout=9"))
        self.assertEqual([name for name in call.headers if "Forwarded" not in name],
                         ["Host", "X-User", "Content-Length"])
        self.assertEqual((call.headers["X-Forwarded-For"], call.body()), ("127.0.0.1", b"hi"))
        self.assertEqual((list(reply.headers), reply.body),
                         (["Content-Length", "RateLimit", "RateLimit-Policy"], b"ok"))
        self.assert_problem(self.send(get()).reply(), 400, 'the header "x-user" is missing')

    def test_doubtful_framing_ends_the_connection(self):
        self.start("policy: open")
        for head in [get("/", "Content-Length: 5", CHUNKS), get("/", CHUNKS, "Content-Length: 5"),
                     get("/", "Content-Length: 5", "Content-Length: 6"), get("/", "Content-Length: +5"),
                     get("/", "Content-Length: 9223372036854775808"), get("/", CHUNKS, CHUNKS),
                     get("/", "Transfer-Encoding: gzip, chunked"), get("/", "Transfer-Encoding : chunked"),
                     get("/", "A: b\nContent-Length: 5"), get("/", "A: b\rc"), get("/", CHUNKS) + b"z\r\n",
                     get("/", CHUNKS) + b"1\r\nab\r\n", get("/", CHUNKS).replace(b"1.1", b"1.0")]:
            with self.subTest(head):
                client = self.send(head + b"0\r\n\r\n" + get("/smuggled"))
                self.assertEqual((client.reply().status, client.ended()), (400, True))
        self.assert_nothing_forwarded()

    def test_requests_that_go_nowhere(self):
        self.start("path: /a/**, policy: open")
        for status, head in [(404, get("/b")), (404, get("/a/../b")), (404, get("/healthz")), (400, get("*")),
                             (405, get(f"127.0.0.1:{self.upstream.port}", method="CONNECT")),
                             (400, get("/a", "Host: other")), (400, b"GET /a HTTP/1.1\r\n\r\n"),
                             (400, get("/a#/b")),
                             (400, get("/a/..%2Fb")), (400, get("/a/..;/b")), (400, get("http://me@weir/a")),
                             (431, get("/a", "A: " + "b" * 66_000)), (431, get("/a", *["A: b"] * 1000))]:
            with self.subTest(head[:60]):
                self.assertEqual(self.send(head).reply().status, status)
        self.assert_nothing_forwarded()

    def test_what_is_routed_is_what_is_forwarded(self):
        other = Upstream(self)
        self.start(f"upstream: '{self.upstream.url}/v2/', path: /a/**, strip_prefix: /a, policy: none",
                   "policy: none")
        for sent, seen in [("/a/b?c", "/v2/b?c"), ("/A?c", "/v2?c"), ("/x/%2e%2E/a/./b/..?../", "/v2/?../"),
                           ("/a/../../b", "/b"), ("/a..b/%2F", "/a..b/%2F"), (other.url + "?q", "/?q")]:
            call, _ = self.carry(get(sent))
            self.assertEqual(call.target, seen)
        self.assertEqual(call.headers["Host"], f"127.0.0.1:{other.port}")
        self.assertEqual((other.next(patience=0), other.calls), (None, []))


class Upstreams(GatewayTest):
    def test_one_that_is_not_there(self):
        self.start(f"upstream: 'http://127.0.0.1:{reserve_port(self.addCleanup)}', policy: slot")
        client = self.server.connect("gateway")
        for _ in range(2):
            self.assert_problem(client.call("/", b"body"), 502, "was not sent")
        self.server.logged("the upstream 127.0.0.1:\\d+ failed: Connection refused")

    def test_doubtful_responses(self):
        self.start("policy: slot")
        for answer in [b"hello\r\n\r\n", response(b"", "200 OK", CHUNKS), response(b"", "099 X"),
                       response(b"", "200 OK", "Content-Length: 1"), response(b"", "200 OK", "A: " + "b" * 66_000)]:
            self.assertEqual(self.carry(get(), answer)[1].status, 502)
        call, reply = self.carry(get(), response() + response(b"for the next client"))
        self.assertEqual((reply.body, call.rest()), (b"ok", b""))

    def test_a_request_that_may_have_arrived_is_not_sent_again(self):
        self.start("policy: open")
        for linger in 0, 1:
            self.carry(get())
            client, call = self.send(get()), self.upstream.next()
            call.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", linger, 0))
            call.close()
            self.assertEqual(client.reply().status, 502)
            self.assert_nothing_forwarded()

    def test_a_request_that_crosses_a_close_is(self):
        self.start("policy: none")
        client = self.server.connect("gateway")
        for farewell in b"", response(b"", "408 Idle"):
            call, _ = self.carry(get(), client=client)
            self.server.process.send_signal(signal.SIGSTOP)  # so that it meets the request first
            until(lambda: all(") T" in (task / "stat").read_text() for task in self.server.tasks()))
            client.send(post(b"once"))
            call.send(farewell).close()
            self.server.process.send_signal(signal.SIGCONT)
            self.assertEqual((self.upstream.next().send(response()).body(), client.reply().status), (b"once", 200))

    def test_timeouts(self):
        self.start(f"upstream: 'https://127.0.0.1:{Upstream(self).port}', path: /tls, policy: none, "
                   "timeouts: {connect: 1ms}", "path: /head, policy: none, timeouts: {response: 1ms}",
                   "policy: none, timeouts: {idle: 1ms, websocket: 1ms}")
        self.assert_problem(self.send(get("/tls")).reply(), 504, "could not be reached")
        self.assert_problem(self.send(get("/head")).reply(), 504, "did not answer in time")
        self.assertEqual(self.upstream.next().rest(), b"")
        for head, answer in (get(), CHUNKED), (get("/", *UPGRADE), SWITCHED):
            client = self.send(head)
            self.upstream.next().send(answer)
            self.assertLess(client.reply().status, 300)
            self.assertTrue(client.ended())

    def test_a_client_that_stalls_loses_its_slot(self):
        self.start("policy: slot, wait: 1h, timeouts: {idle: 1s}", flags=("--client-timeout", "1s"))
        client, call = self.send(post(b"whole")[:-1]), self.upstream.next()
        self.assertEqual((client.reply().status, call.rest()), (408, b"whol"))
        self.send(get())
        call = self.upstream.next()
        with self.assertRaises(ConnectionError):
            call.send(b"HTTP/1.1 200 OK\r\n\r\n" + bytes(64_000_000))
        call.close()
        self.assertEqual(self.carry(get())[1].status, 200)

    def test_so_does_one_that_trickles(self):
        self.start("policy: slot", flags=("--client-timeout", "500ms"))
        client, call = self.send(get("/", "Content-Length: 999999", method="POST") + b"x"), self.upstream.next()
        until(lambda: select.select([client.send(b"x").socket], [], [], 0.05)[0])
        self.assertEqual((client.reply().status, set(call.rest())), (408, set(b"x")))
        self.assertEqual(self.carry(get())[1].status, 200)

    def test_idle_connections_are_a_quarter_of_the_clients(self):
        self.start("policy: none", flags=("--max-connections", "8"))
        exchanges = [(self.send(get()), self.upstream.next()) for _ in range(8)]
        for client, call in exchanges:
            call.send(response())
            client.reply()
        self.carry(get(), client=exchanges[0][0])  # by now it has closed those that it will not keep
        for _, call in exchanges[2:]:
            self.assertTrue(call.fileno() < 0 or select.select([call], [], [], 0)[0])

    def test_tls_on_both_sides(self):
        self.upstream.tls = make_certificate(self.folder, "DNS:localhost,IP:127.0.0.1")
        names = []
        self.upstream.tls.sni_callback = lambda _socket, name, _context: names.append(name)
        self.start(f"upstream: 'https://localhost:{self.upstream.port}', ca_file: cert.pem, policy: open",
                   flags=("--tls-cert", "cert.pem", "--tls-key", "key.pem"))
        client = self.server.connect("gateway", ssl.create_default_context(cafile=self.folder / "cert.pem"))
        body = bytes(range(256)) * 200
        client.send(post(body))
        call = self.upstream.next()
        self.assertEqual((call.body(), call.headers["X-Forwarded-Proto"], names), (body, "https", ["localhost"]))
        call.send(b"HTTP/1.1 200 OK\r\n\r\n" + body)
        with contextlib.suppress(OSError):
            call.socket.unwrap()
        self.assertEqual((client.reply().status, read_chunks(client.stream)[0]), (200, body))

    def test_a_certificate_must_be_trusted_and_for_the_name(self):
        self.upstream.tls = make_certificate(self.folder, "DNS:localhost")
        self.start(f"upstream: 'https://localhost:{self.upstream.port}', path: /stranger, policy: none",
                   f"upstream: 'https://127.0.0.1:{self.upstream.port}', ca_file: cert.pem, policy: none")
        for target, cause in ("/stranger", "is not trusted"), ("/", "is not for 127.0.0.1"):
            client = self.send(get(target))
            with contextlib.suppress(OSError):
                self.assertEqual(self.upstream.accept().rest(), b"")
            self.assertEqual(client.reply().status, 502)
            self.server.logged(cause)

    def test_nginx_with_tls_and_keep_alive(self):
        make_certificate(self.folder, "IP:127.0.0.1")
        port = reserve_port(self.addCleanup)
        (self.folder / "file").write_bytes(content := bytes(range(251)) * 4000)
        self.write("main.conf", NGINX_MAIN)
        self.write("nginx.conf", f"""server {{ listen 127.0.0.1:{port} ssl; root .; keepalive_requests 2;
            ssl_certificate cert.pem; ssl_certificate_key key.pem; gzip on; gzip_types *; }}""")
        nginx = self.enterContext(subprocess.Popen(
            [shutil.which("nginx") or "/usr/sbin/nginx", "-e", "stderr", "-p", self.folder, "-c", "main.conf"]))
        self.addCleanup(nginx.terminate)
        self.start(f"upstream: 'https://127.0.0.1:{port}', ca_file: cert.pem, policy: slot")
        client = self.server.connect("gateway")
        until(lambda: client.send(get("/file")).reply().body == content)
        for _ in range(3):
            client.send(get("/file", "Accept-Encoding: gzip")).reply()
            self.assertEqual(gzip.decompress(read_chunks(client.stream)[0]), content)
            self.assertEqual(client.send(get("/file", "Range: bytes=1-2")).reply().body, content[1:3])

    def test_a_reload_changes_only_later_requests(self):
        other = Upstream(self)
        self.start("policy: slot")
        client, call = self.send(get()), self.upstream.next()
        self.write("rules.yaml", self.rules_for(f"upstream: '{other.url}', policy: open"))
        self.server.process.send_signal(signal.SIGHUP)
        self.server.logged("reloaded")
        call.send(response(b"old"))
        client.send(get())
        other.next().send(response(b"new"))
        self.assertEqual((client.reply().body, client.reply().body), (b"old", b"new"))

    def test_a_stop_lets_responses_finish(self):
        self.start("policy: slot, wait: 1h", flags=("--drain-timeout", "1h"))
        client, call = self.send(get()), self.upstream.next()
        queued = self.send(get())
        self.server.await_metric("waiters", 1)
        self.server.process.terminate()
        self.assert_problem(queued.reply(), 503, "shutting down")
        call.send(response())
        reply = client.reply()
        self.assertEqual((reply.body, reply.headers["Connection"], client.ended()), (b"ok", "close", True))

    def test_but_not_for_ever(self):
        self.start("policy: slot", flags=("--drain-timeout", "1ms"))
        call, _ = self.carry(get(), CHUNKED)
        self.server.stop()
        self.assertEqual(call.rest(), b"")

    def test_it_is_public(self):
        self.write("token", "s" * 32)
        self.start("policy: none", flags=("--token-file", "token"))
        call, reply = self.carry(get("/", "Authorization: Bearer theirs", "Origin: http://shop"))
        self.assertEqual((call.headers["Authorization"], reply.status), ("Bearer theirs", 200))
