"""What some clients do must not shut the others out."""
import select
import time

from gateway_harness import GatewayTest, get, response
from harness import request


class Crowds(GatewayTest):
    def queue_a_batch(self, listener, message, size, places):
        """Its clients keep their connections, as those of a pool do. Returns the ones that wait."""
        batch = []
        for _ in range(size):
            client = self.server.connect(listener).send(message)
            if len(batch) < places:
                batch.append(client)
                self.server.await_metric("waiters", len(batch))
            else:
                self.assert_shed(client)
        return batch

    def assert_shed(self, client):
        reply = client.reply()
        self.assertEqual((reply.status, reply.json.get("reason"), reply.headers["Connection"]),
                         (503, "overload", "close"))
        self.assertTrue(client.ended())
        client.close()

    def test_an_urgent_call_gets_past_a_batch_that_would_fill_the_gateway(self):
        self.start("policy: slot, wait: 1h, priority: query.priority", flags=["--max-connections", "40"])
        self.send(get())
        call = self.upstream.next()
        batch = self.queue_a_batch("gateway", get("/?priority=low"), size=50, places=30)
        self.send(get("/code?priority=high"))
        self.assert_shed(batch[-1])
        call.send(response())
        self.assertEqual(self.upstream.next().target, "/code?priority=high")

    def test_and_one_that_would_fill_the_api(self):
        self.start("policy: none", flags=["--max-connections", "40"])
        ticket = self.server.call("/v1/acquire/slot").json["ticket"]
        batch = self.queue_a_batch("http", request("/v1/acquire/slot?wait=1h&priority=low"), size=50, places=30)
        urgent = self.server.connect().send(request("/v1/acquire/slot?wait=1h&priority=high"))
        self.assert_shed(batch[-1])
        self.server.call(f"/v1/release?ticket={ticket}")
        self.assertEqual(urgent.reply().status, 200)

    def test_the_queue_shrinks_with_the_limit_on_open_files(self):
        self.server = self.serve("--threads", "1", "--max-connections", "1000",
                                 wrapper=["prlimit", "--nofile=100:100"])
        cap = int(self.server.logged(r"http: at most (\d+) ")[1])
        self.server.call("/v1/acquire/slot")
        self.queue_a_batch("http", request("/v1/acquire/slot?wait=1h"), size=cap, places=cap - cap // 4)


class Blame(GatewayTest):
    def setUp(self):
        super().setUp()
        self.start("policy: touchy", flags=["--client-timeout", "1h"], policies="""  touchy:
    limits: {all: {token_bucket: 1000/s}}
    breaker: {min_calls: 1, window: 1h, open_for: 1h, failure_rate: 1%}""")

    def assert_only_a_real_failure_opens_the_breaker(self):
        self.assertNotEqual(self.server.call("/v1/peek/touchy").json.get("reason"), "breaker_open")
        self.assertEqual(self.carry(get(), response(b"", "500 No"))[1].status, 500)
        self.assertEqual(self.send(get()).reply().json["reason"], "breaker_open")

    def test_an_upstream_that_tires_of_waiting_for_a_body(self):
        unfinished = get("/", "Content-Length: 100", method="POST")
        (dropped, first), (answered, second) = [(self.send(unfinished), self.upstream.next()) for _ in range(2)]
        time.sleep(1.05)
        first.close()
        second.send(response(b"", "500 Timed out"))
        self.assertEqual((dropped.reply().status, answered.reply().status), (502, 500))
        self.assert_only_a_real_failure_opens_the_breaker()

    def test_an_upstream_that_tires_of_waiting_for_a_reader(self):
        client, call = self.send(get()), self.upstream.next()
        call.send(b"HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n")
        while select.select([], [call], [], 1.05)[1]:
            call.socket.send(bytes(65536))
        call.close()
        while client.stream.read(1 << 20):
            pass
        self.assert_only_a_real_failure_opens_the_breaker()

    def test_a_method_that_the_upstream_does_not_know(self):
        self.assertEqual(self.carry(get(method="BREW"), response(b"", "501 No"))[1].status, 501)
        self.assert_only_a_real_failure_opens_the_breaker()
