"""HTTP as clients really speak it."""
import socket
import threading

from harness import ServerTest, request, until

ACQUIRE = "/v1/acquire/plenty"
CHUNKED = f"POST {ACQUIRE} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n".encode()


class Protocol(ServerTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve()
        self.client = self.server.connect()

    def test_health_checks(self):
        for listener in "http", "admin":
            for path in "/healthz", "/readyz":
                self.assertEqual(self.server.call(path, method="GET", listener=listener).status, 200)
        self.assert_problem(self.server.call(ACQUIRE, listener="admin"), 404, "admin")
        self.assertEqual(self.server.call("/metrics", method="GET").status, 404)

    def test_head_has_no_body(self):
        self.client.send(request("/healthz", method="HEAD") + request(ACQUIRE, method="HEAD") + request(ACQUIRE))
        self.assertEqual(self.client.reply(has_body=False).headers["Content-Length"], "3")
        self.assertEqual(self.client.reply(has_body=False).status, 405)
        self.assertEqual(self.client.reply().json["remaining"], 999999)

    def test_a_wrong_method_is_told_the_right_one(self):
        for method, path, allowed in ("GET", ACQUIRE, "POST"), ("PUT", "/v1/batch", "POST"), (
                "POST", "/healthz", "GET, HEAD"):
            reply = self.client.call(path, method=method)
            self.assertEqual((reply.status, reply.headers["Allow"]), (405, allowed))

    def test_closing_and_http_1_0(self):
        for version, header, answer in ("1.0", "X: y", "close"), ("1.1", "Connection: close", "close"), (
                "1.0", "Connection: Keep-Alive", "keep-alive"):
            client = self.server.connect().send(f"POST {ACQUIRE} HTTP/{version}\r\n{header}\r\n\r\n".encode() * 2)
            self.assertEqual(client.reply().headers["Connection"], answer)
            self.assertTrue(client.ended() if answer == "close" else client.reply().status == 200)

    def test_requests_split_anywhere(self):
        chunked = CHUNKED + b'4;x=y\r\n{"co\r\n7\r\nst": 2}\r\n0\r\nOrigin: trailer\r\n\r\n'
        data = request(ACQUIRE, {"cost": 1}) + b"\r\n" + chunked + request("http://weir" + ACQUIRE)
        for byte in data:
            self.client.send(bytes([byte]))
            self.server.call("/healthz", method="GET")  # lets the server read each byte by itself
        self.assertEqual([self.client.reply().json["remaining"] for _ in range(3)], [999999, 999997, 999996])

    def test_expect_100_continue(self):
        head, body = request(ACQUIRE, {"cost": 5}, headers=["Expect: 100-Continue"]).split(b"\r\n\r\n")
        self.assertEqual(self.client.send(head + b"\r\n\r\n").reply().status, 100)
        self.assertEqual(self.client.send(body).reply().json["remaining"], 999995)

    def test_a_client_that_stops_sending_is_still_answered(self):
        for earlier in 0, 10:
            client = self.server.connect()
            for _ in range(earlier):
                client.call(ACQUIRE)
            client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)  # the end travels with the requests
            client.send(request(ACQUIRE) * 3).socket.shutdown(socket.SHUT_WR)
            self.assertEqual([client.reply().status for _ in range(3)], [200] * 3)
            self.assertTrue(client.ended())

    def test_a_long_pipeline_is_answered_in_order_though_read_late(self):
        count = 40000  # more answers than the sockets hold
        sender = threading.Thread(target=self.client.send, args=[request(ACQUIRE + "?cost=2") * count])
        sender.start()
        self.client.stream.peek(1)
        until(lambda: len({self.server.call("/v1/peek/plenty").json["remaining"] for _ in range(10)}) == 1)
        left = [self.client.reply().json["remaining"] for _ in range(count)]
        sender.join()
        self.assertEqual(left, sorted(set(left), reverse=True))

    def test_what_cannot_be_read_is_refused_readably(self):
        start = f"POST {ACQUIRE} HTTP/1.1\r\n".encode()
        for data, status, cause in [
            (b"\x16\x03\x01 hello\r\n\r\n", 400, "malformed"),
            (start + b"Content-Length: -1\r\n\r\n", 400, "Content-Length"),
            (start + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400, "Transfer-Encoding"),
            (start + b"Transfer-Encoding: gzip\r\n\r\n" + request(ACQUIRE), 400, "gzip"),
            (CHUNKED + b"zz\r\n", 400, "chunk"),
            (request(ACQUIRE + "?a=" + "x" * 40000), 413, "header"),
            (request(ACQUIRE, headers=["A: " + "x" * 100] * 400), 413, "header"),
            (request(ACQUIRE, b" " * 8_000_000), 413, "body"),
            (start + b"Content-Length: 2000000\r\nExpect: 100-continue\r\n\r\n", 413, "body"),
            (CHUNKED + (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 17, 413, "body"),
            (CHUNKED + b"1;" + b"x" * 200000, 413, "chunk"),
        ]:
            with self.subTest(data=data[:90]):
                client = self.server.connect().send(data)
                self.assert_problem(client.reply(), status, cause)
                self.assertTrue(client.ended())
        self.assertEqual(self.client.call(ACQUIRE, b" " * 2**20).json["remaining"], 999999)
