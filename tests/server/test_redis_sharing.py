"""Several processes on one limit, with nothing going wrong in Redis."""
import collections
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from harness import PATIENCE, RULES, request, until
from redis_harness import Load, RedisTest, refused_by_redis


class Sharing(RedisTest):
    def test_nodes_admit_exactly_the_limit(self):
        algorithms = ["token_bucket", "sliding_window", "align: first_request, fixed_window"]
        nodes = self.serve_nodes("policies:\n" + "".join(
            f"  p{i}: {{limits: {{all: {{{name}: 200/365d}}, user: {{token_bucket: 9999/365d, per: user}}}}}}\n"
            for i, name in enumerate(algorithms)), 3)
        for i in range(len(algorithms)):
            with Load(nodes, f"/v1/acquire/p{i}?user=a", callers_each=3, pause=0) as load:
                load.await_each_node(refused_by_redis)
            self.assertEqual(load.admitted(), 200)
            nodes[0].call(f"/v1/reset/p{i}?limit=all")
            self.assertEqual(nodes[0].call(f"/v1/acquire/p{i}?user=a&costs.user=9799").status, 200,
                             "a refusal charged the other limit")

    def test_nodes_that_prefetch_admit_no_more_than_the_limit(self):
        nodes = self.serve_nodes("policies: {p: {limits: {a: {token_bucket: 2000/365d, prefetch: true}}}}", 3)
        with Load(nodes, "/v1/acquire/p", pause=0) as load:
            until(lambda: load.admitted() >= 2000)
            load.await_each_node(refused_by_redis)
        self.assertEqual(load.admitted(), 2000)

    def test_a_node_limit_stays_on_its_node(self):
        nodes = self.serve_nodes("policies: {p: {limits: {all: {token_bucket: 10/365d}, "
                                 "own: {token_bucket: 6/365d, scope: node}}}}", 2)
        self.assertEqual([self.admitted(node, 20, "/v1/acquire/p") for node in nodes], [6, 4])

    def test_tickets_ids_pauses_and_resets_work_from_another_node(self):
        one, other = self.serve_nodes(RULES + "  window: {limits: {a: {sliding_window: 10/h}}}", 2)
        ticket = one.call("/v1/acquire/slot").json["ticket"]
        self.assertEqual(other.call("/v1/acquire/slot").json["reason"], "busy")
        self.assertEqual(other.call(f"/v1/renew?ticket={ticket}").json, {"ok": True})
        self.assertEqual(other.call(f"/v1/release?ticket={ticket}").json, {"ok": True})
        self.assertEqual(one.call(f"/v1/release?ticket={ticket}").json, {"ok": False})
        self.assertEqual(one.call("/v1/acquire/slot").status, 200)

        first, again = (node.call("/v1/acquire/window?cost=8&hold=1min&id=x").json for node in (one, other))
        self.assertEqual((again["ticket"], again["remaining"]), (first["ticket"], 2))
        other.call(f"/v1/release?ticket={first['ticket']}&cost=3")
        self.assertEqual(one.call("/v1/acquire/window").json["remaining"], 6)

        other.call("/v1/pause/window?for=1h")
        self.assertEqual(one.call("/v1/acquire/window").json["reason"], "paused")
        other.call("/v1/reset/window")
        self.assertEqual(until(lambda: one.call("/v1/acquire/window").json.get("remaining")), 9)

    def test_twenty_callers_pass_ten_now_and_ten_later(self):
        nodes = self.serve_nodes("policies: {p: {limits: {a: {sliding_window: 10/5s, per: k}}}}", 4)
        clients = [nodes[i % 4].connect() for i in range(20)]

        def ask_together(query):
            start = time.monotonic()

            def ask(client):
                return client.call("/v1/acquire/p?" + query).status, time.monotonic() - start
            with ThreadPoolExecutor(20) as pool:
                return list(pool.map(ask, clients))

        self.assertEqual(sorted(status for status, _ in ask_together("k=try")), [200] * 10 + [429] * 10)
        calls = sum(node.metric("redis_calls_total") for node in nodes)
        answers = ask_together("k=wait&wait=1min")
        self.assertEqual([status for status, _ in answers], [200] * 20)
        self.assertEqual(collections.Counter(after // 5 for _, after in answers), {0: 10, 1: 10})
        self.assertLess(sum(node.metric("redis_calls_total") for node in nodes) - calls, 250, "waiters polled")

    def test_a_freed_slot_wakes_a_waiter_on_another_node(self):
        nodes = self.serve_nodes(RULES, 2)
        ticket = nodes[0].call("/v1/acquire/slot").json["ticket"]
        delays = []
        for turn in range(21):
            holder, other = nodes[turn % 2], nodes[1 - turn % 2]
            waiter = other.connect().send(request("/v1/acquire/slot?wait=1h"))
            other.await_metric("waiters", 1)
            start = time.monotonic()
            holder.call(f"/v1/release?ticket={ticket}")
            ticket = waiter.reply().json["ticket"]
            delays.append(time.monotonic() - start)
        self.assertLess(sorted(delays)[10], 0.1, "waiters found the slot only by asking again")

    def test_a_busy_node_does_not_starve_a_quiet_one(self):
        busy, quiet = self.serve_nodes("policies: {rate: {limits: {a: {token_bucket: 1/40ms}}}, "
                                       "slot: {limits: {a: {concurrency: 1, lease: 40ms}}}}", 2)
        for policy in "rate", "slot":
            target = f"/v1/acquire/{policy}?wait=1min"
            with Load([busy], target, callers_each=8, pause=0) as load:
                until(lambda: load.admitted() > 3)
                before = load.admitted()
                self.assertEqual(self.admitted(quiet, 10, target), 10)
                self.assertLess(load.admitted() - before, 60, policy)


class Slots(RedisTest):
    def test_three_slots_never_run_four_jobs_though_holders_are_killed(self):
        """The holders are programs that use the library, and clients of a server."""
        self.write("rules.yaml", "policies: {transcode: {limits: {a: {concurrency: 3, lease: 2s}}}}")
        server = self.serve()
        journal = self.enterContext((self.folder / "journal").open("a", buffering=1))

        def client():
            with contextlib.closing(server.connect()) as connection:
                for _ in range(10):
                    ticket = connection.call("/v1/acquire/transcode?wait=1min").json["ticket"]
                    journal.write("call begins\n")
                    time.sleep(0.01)
                    journal.write("call ends\n")
                    self.assertEqual(connection.call(f"/v1/release?ticket={ticket}").json, {"ok": True})

        def running():
            counts = [0]
            for line in (self.folder / "journal").read_text().splitlines():
                counts.append(counts[-1] + (1 if line.endswith("begins") else -1))
            return counts

        holders = [self.run_jobs(1, 600_000, journal) for _ in range(3)]
        until(lambda: running()[-1] == 3)
        programs = [self.run_jobs(10, 10, journal) for _ in range(3)]
        with ThreadPoolExecutor(3) as pool:
            clients = [pool.submit(client) for _ in range(3)]
            time.sleep(3)  # longer than the lease, which live holders renew
            self.assertEqual(running(), [0, 1, 2, 3])
            for holder in holders:
                journal.write("a holder ends\n")
                holder.kill()
            for each in clients:
                each.result()
        self.assertEqual([each.wait(PATIENCE) for each in programs], [0] * 3)
        self.assertEqual((max(running()), running()[-1], len(running())), (3, 0, 1 + 2 * 63))
