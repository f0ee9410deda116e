"""The bounds in docs/guarantees.md for Sentinels and for a Cluster."""
import itertools
import time

from harness import until
from redis_harness import FaultTest, Load, admitted_by_redis, degraded, refused_by_redis
from redis_servers import Cluster, Sentinels

HUNDRED = "/v1/acquire/hundred"


class Failover:
    """What holds for both. pair() gives the primary that has the hundred, and its replica."""

    def test_a_dead_primary_costs_at_most_the_unused_shares(self):
        nodes = self.serve_three()
        self.spend(60, 20, 20)
        primary, replica = self.pair()
        replica.await_copy_of(primary)
        with Load(nodes, HUNDRED, pause=0.01) as load:
            load.await_each_node(refused_by_redis)
            primary.kill()
            load.await_each_node(degraded)
            load.await_each_node(refused_by_redis)
        self.assertEqual(replica.info("role"), "master")
        self.assertEqual([load.admitted(node) for node in nodes], [0, 20, 10])
        self.assert_held_at_most_once(load)

    def test_what_the_replica_never_got_is_admitted_again(self):
        self.serve_three()
        self.spend(30)
        primary, replica = self.pair()
        replica.await_copy_of(primary)
        replica.freeze()
        primary("CLIENT", "KILL", "TYPE", "replica")
        self.spend(25)
        primary.freeze()
        replica.thaw()
        until(lambda: replica.info("role") == "master")
        self.assertEqual(self.left(), 70)


class BehindSentinels(Failover, FaultTest):
    def open_store(self):
        self.group = Sentinels(self.addCleanup)
        return self.group.url

    def pair(self):
        return self.group.primary, self.group.replica

    def test_a_planned_failover_loses_what_the_old_primary_took_last(self):
        nodes = self.serve_three()
        with Load(nodes, "/v1/acquire/plenty", pause=0.01) as load:
            load.await_each_node(admitted_by_redis)
            self.group.replica.await_copy_of(self.group.primary)
            start = time.monotonic()
            self.group.sentinels[0]("SENTINEL", "FAILOVER", "main")
            for node in nodes:
                node.logged("is now the primary")
            noticed = time.monotonic()
            until(lambda: sum(each.began > noticed for each in load.answers) > 100)
        self.assert_held_at_most_once(load)
        meanwhile = sum(each.began <= noticed and each.began + each.took >= start for each in load.answers)
        self.assertIn(self.uncounted(load), range(meanwhile + len(load.threads) + 1))


class OnCluster(Failover, FaultTest):
    def open_store(self):
        self.cluster = Cluster(self.addCleanup, replicas=True)
        return self.cluster.url

    def pair(self):
        primary = next(primary for key, primary in self.cluster.keys().items() if "hundred" in key)
        return primary, self.cluster.replica_of[primary]

    def test_a_planned_failover_loses_nothing(self):
        with Load(self.serve_three(), "/v1/acquire/plenty", pause=0.01) as load:
            load.await_each_node(admitted_by_redis)
            primary = next(primary for key, primary in self.cluster.keys().items() if "plenty" in key)
            self.cluster.replica_of[primary]("CLUSTER", "FAILOVER")
            until(lambda: primary.info("role") == "slave")
            load.await_each_node(admitted_by_redis)
        if primary.info("redis_version").startswith("6."):  # its pause outlasts the failover
            self.assert_held_at_most_once(load)
            self.assertIn(self.uncounted(load), range(len(load.threads) + 1))
        else:
            self.assert_unnoticed(load)
            self.assertEqual(self.uncounted(load), 0)


class Slots(FaultTest):
    def open_store(self):
        self.cluster = Cluster(self.addCleanup)
        return self.cluster.url

    def test_resharding_under_load_loses_nothing(self):
        targets = [f"{policy}?k={k}" for policy in ("plenty", "pair") for k in range(4)]
        turns = itertools.cycle(f"/v1/acquire/{target}" for target in targets)
        with Load(self.serve_three(), lambda: next(turns)) as load:
            until(lambda: load.admitted() > 50)
            for _ in range(2):
                for slot, source in self.cluster.slots_in_use().items():
                    self.cluster.move_slot(slot, source, self.cluster.after(source))
                    load.await_each_node(admitted_by_redis)
        self.assert_unnoticed(load)
        self.assertEqual(self.uncounted(load, targets), 0)

    def test_while_a_slot_is_half_moved_a_call_that_needs_both_halves_falls_back(self):
        [node] = self.nodes = self.serve_nodes(self.rules_text, 1)
        node.call("/v1/acquire/pair?k=1")
        key, source = next(each for each in self.cluster.keys().items() if "pair" in each[0])
        slot, target = source("CLUSTER", "KEYSLOT", key), self.cluster.after(source)
        self.cluster.begin_move(slot, source, target)
        self.cluster.move_key(key, source, target)
        start = time.monotonic()
        self.assertEqual(node.call("/v1/acquire/pair?k=1").json.get("degraded"), True)
        self.assertLess(time.monotonic() - start, 2 * self.TIMEOUT)
        self.cluster.move_slot(slot, source, target)
        until(lambda: self.left("pair?k=1") == self.PLENTY - 2)

    def test_a_frozen_primary_holds_up_only_its_own_keys_and_each_slot_once(self):
        [node] = self.serve_nodes(self.rules_text, 1)
        node.call("/v1/batch", [{"policy": "span", "attrs": {"k": i, "j": i}} for i in range(40)])
        values = {primary: key.rpartition(":")[2] for key, primary in self.cluster.keys().items() if "span" in key}
        healthy, *frozen = self.cluster.primaries
        healthy("CONFIG", "SET", "cluster-node-timeout", 60_000)  # or it would give up, as a minority
        for primary in frozen:
            primary.freeze()

        def ask(first, second):
            start = time.monotonic()
            answer = node.call(f"/v1/acquire/span?k={values[first]}&j={values[second]}").json
            return answer["allowed"], answer.get("degraded", False), (time.monotonic() - start) // self.TIMEOUT

        self.assertEqual(ask(healthy, healthy), (True, False, 0))
        self.assertIn(ask(*frozen), [(True, True, timeouts) for timeouts in (0, 1, 2)])
        self.assertEqual(ask(*frozen), (True, True, 0))
        self.assertEqual(ask(healthy, healthy), (True, False, 0))
