"""The bounds in docs/guarantees.md for one Redis server that dies, stalls, is cut off or is full."""
import signal
import subprocess
import time

from harness import until
from redis_harness import FaultTest, Load, admitted_by_redis, degraded, refused_by_redis, refused_locally
from redis_servers import Redis, Relay

HUNDRED = "/v1/acquire/hundred"


class Dead(FaultTest):
    def admitted_after_a_kill(self, *spent):
        nodes = self.serve_three()
        self.spend(*spent)
        with Load(nodes, HUNDRED) as load:
            load.await_each_node(refused_by_redis)
            self.redis.kill()
            load.await_each_node(refused_locally)
        self.assertLess(load.longest, self.TIMEOUT)
        return [load.admitted(node) for node in nodes]

    def test_each_node_admits_what_is_left_of_its_share(self):
        self.assertEqual(self.admitted_after_a_kill(100), [0, 40, 30])

    def test_use_in_step_with_the_weights_admits_nothing_extra(self):
        self.assertEqual(self.admitted_after_a_kill(30, 40, 30), [0, 0, 0])

    def test_shares_round_up(self):
        nodes = self.serve_nodes(self.rules_text, 3)
        self.redis.kill()
        self.assertEqual([self.admitted(node, 40, HUNDRED) for node in nodes], [34] * 3)

    def test_a_restart_loses_what_was_not_saved_and_is_told_of_the_outage(self):
        nodes = self.serve_three()
        self.spend(20, 20, 20)
        self.redis.kill()
        with Load(nodes, HUNDRED) as load:
            load.await_each_node(refused_locally)
        self.assertEqual(load.admitted(), 40)
        self.redis.start()
        self.assertEqual(self.left(), 60)

    def test_a_restart_with_a_log_loses_only_what_was_in_flight(self):
        self.redis = Redis(self.addCleanup, "appendonly yes", "appendfsync no")  # the kernel keeps what it wrote
        self.store = self.redis.url
        with Load(self.serve_three(), "/v1/acquire/plenty") as load:
            load.await_each_node(admitted_by_redis)
            self.redis.kill()
            load.await_each_node(degraded)
            self.redis.start()
            load.await_each_node(admitted_by_redis)
        self.assert_held_at_most_once(load)
        self.assertIn(self.uncounted(load), range(len(load.threads) + 1))

    def test_tickets_from_an_outage_hold_a_share_of_the_slots_and_are_filed_afterwards(self):
        nodes = self.serve_three()
        self.assertEqual(self.admitted(nodes[0], 2, "/v1/acquire/slots"), 2)
        self.redis.kill()
        ticket = nodes[0].call("/v1/acquire/slots").json["ticket"]
        self.assertEqual([self.admitted(node, 5, "/v1/acquire/slots") for node in nodes], [0, 4, 3])
        self.assert_problem(nodes[1].call(f"/v1/release?ticket={ticket}"), 503, "")
        self.redis.start()
        until(lambda: self.left("slots") == 10 - 8)  # the two from before are lost
        self.assertEqual(nodes[1].call(f"/v1/release?ticket={ticket}").json, {"ok": True})
        self.assertEqual(self.left("slots"), 3)

    def test_a_permit_takes_its_slot_again_after_a_restart(self):
        self.nodes = self.serve_nodes(self.rules_text, 1)
        self.assertIn(b"video 1 begins", self.run_jobs(1, 600_000, subprocess.PIPE).stdout.readline())
        self.redis.kill()
        self.redis.start()
        start = time.monotonic()
        until(lambda: self.left("transcode") == 0)
        self.assertLess(time.monotonic() - start, 1.5 + 5)


class Stalled(FaultTest):
    def test_a_freeze_holds_a_caller_once_and_admits_at_most_the_unused_shares(self):
        nodes = self.serve_three()
        self.spend(10)
        self.redis.freeze()
        with Load(nodes, HUNDRED) as load:
            load.await_each_node(refused_locally)
            self.assertEqual([load.admitted(node) for node in nodes], [20, 40, 30])
            self.redis.thaw()
            load.await_each_node(refused_by_redis)
        self.assert_held_at_most_once(load)
        self.assertIn(10 + load.admitted() - 100, range(90 + 1))

    def test_what_was_admitted_meanwhile_is_charged_afterwards(self):
        with Load(self.serve_three(), "/v1/acquire/plenty") as load:
            load.await_each_node(admitted_by_redis)
            self.redis.freeze()
            until(lambda: sum(map(degraded, load.answers)) > 300)
            self.redis.thaw()
            load.await_each_node(admitted_by_redis)
        self.assert_held_at_most_once(load)
        self.assertIn(self.uncounted(load), range(len(load.threads) + 1))

    def test_deny_admits_nothing_and_a_late_call_charges_nothing(self):
        nodes = self.serve_three()
        self.redis.freeze()
        with Load(nodes, "/v1/acquire/strict") as load:
            load.await_each_node(degraded)
        self.assertEqual(load.statuses, {503})
        time.sleep(0.5)  # a node knows Redis's clock only to within a round trip
        self.redis.thaw()
        self.assertEqual(self.left("strict"), 100)

    def test_a_holder_that_stalls_past_its_lease_runs_beside_the_next(self):
        [node] = self.serve_nodes(self.rules_text.replace("1, lease: 1h}}}", "1, lease: 1s}}}"), 1)
        holder = self.run_jobs(1, 600_000, subprocess.PIPE)
        holder.stdout.readline()
        holder.send_signal(signal.SIGSTOP)
        self.assertEqual(node.call("/v1/acquire/transcode?wait=20s&hold=1h").status, 200)
        self.assertEqual(node.call("/v1/acquire/transcode").status, 429)


class Network(FaultTest):
    def setUp(self):
        super().setUp()
        self.relay = Relay(self.addCleanup, self.redis)
        self.far = self.serve_three("--store", self.relay.url)[-1]

    def test_a_node_that_is_cut_off_admits_its_share_beside_the_whole_limit(self):
        self.relay.loses_calls = True
        with Load(self.nodes, HUNDRED) as load:
            load.await_each_node(lambda answer: answer.status == 429)
        self.assertEqual((load.admitted(), load.admitted(self.far)), (130, 30))
        self.assert_held_at_most_once(load)

    def test_a_call_whose_reply_is_lost_is_charged_once(self):
        self.relay.loses_replies = True
        with Load([self.far], "/v1/acquire/plenty", callers_each=6) as load:
            until(lambda: load.admitted() > 100)
            self.relay.loses_replies = False
            load.await_each_node(admitted_by_redis)
        self.assert_held_at_most_once(load)
        self.assertIn(self.uncounted(load), range(len(load.threads) + 1))

    def test_with_deny_a_lost_reply_wastes_a_permit_unless_it_has_an_id_and_never_a_slot(self):
        self.relay.loses_replies = True
        items = [{"policy": "strict"}, {"policy": "strict", "id": "x"}, {"policy": "slot"}]
        self.assertEqual({answer["reason"] for answer in self.far.call("/v1/batch", items).json}, {"store_down"})
        self.relay.loses_replies = False
        self.assertEqual(self.left("strict"), 98)
        self.assertEqual(self.far.call("/v1/acquire/strict?id=x").status, 200)
        self.assertEqual(self.left("strict"), 98)
        self.assertEqual(self.nodes[0].call("/v1/acquire/slot?wait=20s").status, 200)


class Alive(FaultTest):
    def test_flushed_scripts_and_closed_connections_cost_nothing_but_calls_in_flight(self):
        nodes = self.serve_three()
        with Load(nodes, "/v1/acquire/plenty") as load:
            for _ in range(10):
                self.redis("SCRIPT", "FLUSH")
                load.await_each_node(admitted_by_redis)
        self.assert_unnoticed(load)
        self.assertEqual(self.uncounted(load), 0)

        with Load(nodes, "/v1/acquire/plenty?k=2") as load:
            load.await_each_node(admitted_by_redis)
            self.redis("CLIENT", "KILL", "TYPE", "normal")
            load.await_each_node(admitted_by_redis)
        self.assertLess(load.longest, self.TIMEOUT)
        self.assertIn(self.uncounted(load, ["plenty?k=2"]), range(len(load.threads) + 1))

    def test_a_full_redis_is_an_outage_that_holds_nobody_up(self):
        nodes = self.serve_three()
        self.spend(50)
        self.redis("CONFIG", "SET", "maxmemory", 1)
        with Load(nodes, HUNDRED) as load:
            load.await_each_node(refused_locally)
        self.assertEqual([load.admitted(node) for node in nodes], [0, 40, 30])
        self.assertLess(load.longest, self.TIMEOUT)
        nodes[0].logged("OOM")
        self.redis("CONFIG", "SET", "maxmemory", 0)
        until(lambda: self.left() == 0)

    def test_an_evicted_key_starts_afresh(self):
        nodes = self.serve_three()
        self.spend(100)
        for setting in ("maxmemory-policy", "volatile-lru"), ("maxmemory", 1):
            self.redis("CONFIG", "SET", *setting)
        until(lambda: self.redis("KEYS", "*hundred*") == [])
        self.redis("CONFIG", "SET", "maxmemory", 0)
        with Load(nodes, HUNDRED) as load:
            load.await_each_node(refused_by_redis)
        self.assertEqual(load.admitted(), 100)
