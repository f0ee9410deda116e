"""Queues, delays, disconnects and shutdown."""
import signal
import socket
import struct
import time

from harness import RULES, ServerTest, request, until

WAIT = "/v1/acquire/slot?wait=1h"


class Waiting(ServerTest):
    def serve_with_slot_taken(self, *flags):
        self.server = self.serve(*flags)
        return self.server.call("/v1/acquire/slot").json["ticket"]

    def queue(self, data):
        waiters = self.server.metric("waiters")
        client = self.server.connect().send(data)
        self.server.await_metric("waiters", waiters + 1)
        return client

    def release(self, ticket):
        self.assertEqual(self.server.call(f"/v1/release?ticket={ticket}").json, {"ok": True})

    def test_waiters_are_served_by_priority_and_then_in_order(self):
        ticket = self.serve_with_slot_taken()
        low, first, second, high = (self.queue(request(f"{WAIT}&priority={priority}"))
                                    for priority in ("low", "normal", "normal", "high"))
        self.assertEqual(self.server.call("/v1/acquire/slot").json["reason"], "busy")
        for client in high, first, second, low:
            self.release(ticket)
            ticket = client.reply().json["ticket"]

    def test_a_wait_ends_in_a_grant_or_a_refusal(self):
        self.write("rules.yaml", RULES + "  quick: {limits: {a: {token_bucket: 1/50ms}}}\n")
        self.serve_with_slot_taken()
        client = self.server.connect()
        self.assertEqual([client.call("/v1/acquire/quick?wait=1min").status for _ in range(4)], [200] * 4)
        self.assertEqual(client.call("/v1/acquire/slot?wait=50ms").json["reason"], "busy")
        client.call("/v1/acquire/hourly?user=a&cost=10")
        self.assertEqual(client.call("/v1/acquire/hourly?user=a&wait=5min").json["reason"], "rate")
        self.assert_problem(client.call("/v1/acquire/hourly?wait=1s"), 400, "user")

    def test_a_delay_is_sat_out(self):
        client = self.serve(rules="policies: {p: {limits: {a: {leaky_bucket: 10/s, queue: 5}}}}").connect()
        start = time.monotonic()
        statuses = [client.call("/v1/acquire/p" + query).status for query in ("", "", "?wait=1s", "")]
        self.assertEqual(statuses, [200] * 4)
        self.assertGreater(time.monotonic() - start, 0.29)

    def test_a_pipeline_keeps_its_order_around_delays(self):
        server = self.serve(rules=RULES + "  drip: {limits: {a: {leaky_bucket: 10/s, queue: 5}}}")
        start = time.monotonic()
        client = server.connect().send((request("/v1/acquire/drip") + request("/v1/acquire/hourly?user=a")) * 4)
        for turn in range(4):
            self.assertEqual(client.reply().json["delay_ms"], 0)
            self.assertGreater(time.monotonic() - start, turn * 0.099)
            self.assertEqual(client.reply().json["remaining"], 9 - turn)

    def test_a_wait_bounds_the_delay_too(self):
        server = self.serve()
        server.call("/v1/acquire/paced")
        self.assertEqual(server.call("/v1/acquire/paced?wait=59min").json["reason"], "rate")

    def test_a_delay_that_is_cut_short_charges_no_other_limit(self):
        rules = "policies: {p: {limits: {drip: {leaky_bucket: 1/h, queue: 99}, all: {sliding_counter: 10/365d}}}}"
        server = self.serve(rules=rules)
        server.call("/v1/acquire/p")
        clients = [server.connect().send(request("/v1/acquire/p" + query)) for query in ("", "?wait=9h", "")]
        until(lambda: server.call("/v1/peek/p").json["remaining"] == 6)
        clients.pop().close()
        until(lambda: server.call("/v1/peek/p").json["remaining"] == 7)
        server.stop()
        self.assertEqual([client.reply().status for client in clients], [503, 503])
        self.assertEqual(self.serve().call("/v1/peek/p?wait=1s").json["remaining"], 9)

    def test_requests_that_need_not_wait_are_answered_after_a_half_close(self):
        client = self.serve().connect().send(request("/v1/acquire/plenty?wait=1s") * 50)
        client.socket.shutdown(socket.SHUT_WR)
        self.assertEqual([client.reply().status for _ in range(50)], [200] * 50)

    def test_a_pipeline_keeps_its_order_around_a_waiter(self):
        ticket = self.serve_with_slot_taken()
        hourly = request("/v1/acquire/hourly?user=a")
        client = self.queue(hourly + request(WAIT) + hourly)
        self.assertEqual(client.reply().json["remaining"], 9)
        client.send(hourly)
        self.release(ticket)
        self.assertIn("ticket", client.reply().json)
        self.assertEqual([client.reply().json["remaining"] for _ in range(2)], [8, 7])

    def test_a_disconnect_leaves_the_queue(self):
        ticket = self.serve_with_slot_taken()
        for bytes_behind in 0, 1000, 280_000:
            behind = request("/v1/acquire/hourly?user=a", b" " * bytes_behind) if bytes_behind else b""
            self.queue(request(WAIT) + behind).close()
            self.server.await_metric("waiters", 0)
        self.release(ticket)
        self.assertEqual(self.server.call("/v1/acquire/slot").status, 200)
        self.assertEqual(self.admitted(self.server, 11), 10)

    def test_leaving_just_as_the_slot_frees_leaks_nothing(self):
        ticket = self.serve_with_slot_taken()
        releaser = self.server.connect()
        for _ in range(20):
            self.queue(request(WAIT)).close()
            releaser.call(f"/v1/release?ticket={ticket}")
            ticket = releaser.call("/v1/acquire/slot?wait=20s").json["ticket"]

    def test_a_ticket_that_cannot_be_delivered_is_released_unless_it_has_an_id(self):
        server = self.serve()
        server.call("/v1/acquire/paced")

        def abandon(query):
            client = server.connect().send(request("/v1/acquire/paced" + query))
            until(lambda: server.call("/v1/peek/paced").status == 429)
            client.socket.shutdown(socket.SHUT_WR)
            self.assertTrue(client.ended())

        abandon("")
        until(lambda: server.call("/v1/peek/paced").status == 200)
        abandon("?id=x")
        self.assertEqual({server.call("/v1/peek/paced").status for _ in range(10)}, {429})

    def test_a_ticket_whose_answer_cannot_be_written_is_released(self):
        server = self.serve("--threads", "1")
        client = server.connect()
        client.call("/healthz", method="GET")
        server.process.send_signal(signal.SIGSTOP)
        until(lambda: all(task.joinpath("stat").read_text().rpartition(") ")[2].startswith("T")
                          for task in server.tasks()))
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.send(request("/v1/acquire/slot")).close()
        server.process.send_signal(signal.SIGCONT)
        self.assertEqual(server.call("/v1/acquire/slot?wait=20s").status, 200)

    def test_one_waiter_too_many(self):
        self.serve_with_slot_taken("--max-waiters", "1")
        self.queue(request(WAIT))
        refused = self.server.call(WAIT)
        self.assertEqual((refused.status, refused.json["reason"]), (503, "overload"))

    def test_a_waiter_is_not_a_slow_client(self):
        ticket = self.serve_with_slot_taken("--client-timeout", "1s", "--idle-timeout", "1s")
        client = self.queue(request(WAIT))
        self.assertTrue(self.server.connect().ended())
        self.release(ticket)
        self.assertEqual(client.reply().status, 200)

    def test_a_waiter_whose_policy_goes_is_told(self):
        self.serve_with_slot_taken()
        client = self.queue(request(WAIT))
        self.write("rules.yaml", RULES.replace("slot:", "other:"))
        self.assert_problem(client.reply(), 404, "slot")

    def test_shutdown_answers_waiters(self):
        for how in signal.SIGTERM, signal.SIGINT:
            self.serve_with_slot_taken("--state", "none")
            idle = self.server.connect()
            idle.call("/v1/acquire/paced")
            delayed = self.server.connect().send(request("/v1/acquire/paced"))
            until(lambda: self.server.call("/v1/peek/paced").status == 429)
            waiter = self.queue(request(WAIT))
            self.server.stop(how)
            for client in waiter, delayed:
                self.assert_problem(client.reply(), 503, "shutting down")
            self.assertTrue(idle.ended())
