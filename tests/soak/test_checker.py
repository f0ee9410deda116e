"""The checker passes histories that are only just right, and catches each with one answer changed."""
import random
import unittest

import checker
import health
from evidence import Evidence
from history import Call, Fault, Footprint, Sample, Use
from workload import LEASE, POLICIES, Limit, Policy

NAMED = {policy.name: policy for policy in POLICIES}
START = 6000  # begins a window of every period


def call(at, outcome="yes", op="acquire", took=0.001, life="a.1", degraded=False):
    return Call(op, life, START + at, START + at + took, outcome, degraded, "rate" * (outcome == "no"), "only")


def use(at, outcome="yes", cost=1, then=(), **details):
    return Use("k", cost, [call(at, outcome, **details), *then])


def burst(count, at=0.1, **details):
    return [use(at, **details) for _ in range(count)]


def samples(life="a.1", away=(0, 0)):
    """Of a node with a seventh of the weight."""
    for tick in range(-5, 100):
        at, connected = START + tick / 5, not away[0] <= tick / 5 < away[1]
        yield Sample(life, at, at + 0.001, 1 / 7, connected, tick * connected, 0, 0)


def findings(policy, uses, faults=(), on_redis=True, away=(0, 0)):
    """The names of the checks that fail."""
    report = checker.Report()
    evidence = Evidence(on_redis, faults, [*samples(away=away), *samples("b.1")])
    checker.check(NAMED.get(policy, policy) if isinstance(policy, str) else policy, uses, evidence, report)
    return [finding.split(": ")[1].partition(",")[0] for finding in report.findings]


class Bounds(unittest.TestCase):
    SIZES = {"bucket": 21, "leaky": 3, "fixed": 28, "sliding": 21, "counter": 21, "warm": 1, "slots": 3}

    def test_one_admission_too_many(self):
        for policy, size in self.SIZES.items():
            with self.subTest(policy):
                self.assertEqual(findings(policy, burst(size)), [])
                self.assertEqual(findings(policy, burst(size) + burst(1, 0.11, life="b.1")), ["over the limit"])

    def test_one_wrongful_refusal(self):
        for policy, size in self.SIZES.items():
            with self.subTest(policy):
                self.assertEqual(findings(policy, burst(size) + [use(0.11, "no")]), [])
                self.assertEqual(findings(policy, burst(size - 1) + [use(0.11, "no")]), ["wrongful refusal"])

    def test_the_moment_at_which_room_returns(self):
        """A warm-up's may be anywhere between one interval and three."""
        moments = {"bucket": (1 / 7,) * 2, "leaky": (1 / 14,) * 2, "fixed": (2.9,) * 2, "sliding": (2,) * 2,
                   "counter": (1.9 + 2 / 21,) * 2, "warm": (1 / 14, 3 / 14), "slots": (LEASE,) * 2}
        for policy, (earliest, latest) in moments.items():
            def after(time, outcome):
                return findings(policy, burst(self.SIZES[policy]) + [use(0.1 + time, outcome)], on_redis=False)
            with self.subTest(policy):
                self.assertEqual(after(earliest - 0.01, "yes"), ["over the limit"])
                self.assertEqual(after(earliest + 0.01, "yes") + after(latest - 0.01, "no"), [])
                self.assertEqual(after(latest + 0.01, "no"), ["wrongful refusal"])

    def test_a_slow_call_may_have_been_decided_at_any_time_within_it(self):
        for outcome in "yes", "no":
            self.assertEqual(findings("sliding", burst(21) + [use(0.2, outcome, took=3)]), [])
            self.assertEqual(findings("sliding", burst(21, took=3) + [use(2.5, outcome)]), [])

    def test_a_call_with_no_answer_may_or_may_not_have_been_charged(self):
        for outcome in "yes", "no":
            self.assertEqual(findings("sliding", burst(20) + [use(0.2, "unknown"), use(0.3, outcome)]), [])

    def test_no_delays_make_a_right_history_wrong(self):
        """A plain bucket decides, and each call is stretched by any amount on either side of that."""
        policy = Policy("made_up", [Limit("only", "token_bucket", 10, burst=5)], 1)
        for seed in range(20):
            chance = random.Random(seed)
            uses, tokens, at = [], 5, 0
            for _ in range(300):
                gap, cost = chance.expovariate(15), chance.randint(1, 3)
                at, tokens = at + gap, min(tokens + 10 * gap, 5)
                before, after = (chance.choice([0, 0, 0, 0.01, 2]) * chance.random() for _ in range(2))
                uses.append(use(at - before, "yes" if tokens >= cost else "no", cost, took=before + after))
                tokens -= cost * (tokens >= cost)
            self.assertEqual(findings(policy, uses), [], seed)

    def test_prefetch_has_a_tenth_of_a_second_more(self):
        self.assertEqual(findings("hot_sliding", burst(112) + [use(5.01)]), [])
        self.assertEqual(findings("hot_sliding", burst(112) + [use(4.99)]), ["over the limit"])
        self.assertEqual(findings("hot_and_ample", [use(1, "no")]), ["wrongful refusal"])

    def test_a_release_frees_its_slot_and_a_renewal_keeps_it(self):
        released = burst(2) + [use(0.1, then=[call(0.5, op="release")])]
        self.assertEqual(findings("slots", released + [use(0.55, "no"), use(0.7)]), [])
        self.assertEqual(findings("slots", released + [use(0.7, "no")]), ["wrongful refusal"])
        renewed = burst(3, then=[call(1, op="renew")])
        self.assertEqual(findings("slots", renewed + [use(2.5)]), ["over the limit"])
        self.assertEqual(findings("slots", [use(0.1, then=[call(1, "no", "release")])]), ["a release was refused"])

    def test_a_refund_is_given_back_exactly(self):
        settled = [use(0.1, cost=28, then=[call(0.2, op="release")])._replace(real_cost=25)]
        self.assertEqual(findings("settled", settled + [use(0.5, "no", 4), use(0.6, cost=3)]), [])
        self.assertEqual(findings("settled", settled + [use(0.5, "no", 3)]), ["wrongful refusal"])
        self.assertEqual(findings("settled", settled + [use(0.5, cost=4)]), ["over the limit"])

    def test_a_repeat_is_allowed_and_not_charged(self):
        repeated = burst(13, then=[call(0.2, op="repeat", life="b.1")])
        self.assertEqual(findings("retried", repeated + [use(0.3)]), [])
        self.assertEqual(findings("retried", repeated + [use(0.3, "no")]), ["wrongful refusal"])
        self.assertEqual(findings("retried", [use(0.1, then=[call(1, "no", "repeat")])]), ["a repeat was refused"])

    def test_new_rules_hold_once_every_node_has_them(self):
        reload = [Fault("reload", START + 1, START + 2, [])]
        for at, outcome, found in [(0.5, "yes", ["over the limit"]), (1.5, "yes", []), (1.5, "no", []),
                                   (2.5, "no", ["wrongful refusal"])]:
            self.assertEqual(findings("changing_window", burst(14) + [use(at, outcome)], reload), found)


class Outages(unittest.TestCase):
    """The quota is 56 in 10 s, so a node's share is 8."""

    def test_a_node_alone_has_its_share_less_what_it_granted(self):
        before = burst(5) + burst(51, life="b.1")

        def alone(count, *more):
            return findings("quota", before + burst(count, 2, degraded=True) + list(more))
        self.assertEqual(alone(3, use(3, "no", degraded=True)), [])
        self.assertEqual(alone(4), ["over the share"])
        self.assertEqual(alone(2, use(3, "no", degraded=True)), ["wrongful refusal alone"])

    def test_redis_counts_the_outage_afterwards(self):
        history = burst(8, 2, degraded=True) + [use(4), use(4.1)]
        self.assertEqual(findings("quota", history + burst(46, 6, life="b.1"), away=(1, 3)), [])
        self.assertEqual(findings("quota", history + burst(47, 6, life="b.1"), away=(1, 3)), ["outage not charged"])

    def test_only_a_loss_of_data_forgives_anything(self):
        for loses_data, found in (True, []), (False, ["over the limit"]):
            restart = [Fault("restart", START + 1, START + 2, ["a"], loses_data)]
            self.assertEqual(findings("quota", burst(56) + [use(3)], restart), found)
            self.assertEqual(findings("quota", burst(57, 3), restart), ["over the limit"])

    def test_deny_admits_nothing(self):
        self.assertEqual(findings("strict", [use(1, degraded=True)]), ["allowed without Redis under deny"])


class Health(unittest.TestCase):
    def test_a_leak(self):
        def leaks(memory, descriptors):
            footprints = [Footprint("a.1", at, memory(at), descriptors(at)) for at in range(100)]
            return len(list(health.leaks(footprints, 512, 2)))
        self.assertEqual(leaks(lambda at: 9000 + 100 * min(at, 20), lambda at: 20 + at % 7), 0)
        self.assertEqual(leaks(lambda at: 9000 + 20 * at, lambda at: 20), 1)
        self.assertEqual(leaks(lambda at: 9000, lambda at: 20 + at // 5), 1)

    def test_trouble_needs_a_fault_that_touches_its_node(self):
        conduct = health.Conduct([Fault("cut off", START + 10, START + 20, ["a"])])

        def troubles(*uses):
            return len(list(conduct.of_calls(NAMED["bucket"], uses)))
        self.assertEqual(troubles(use(15, degraded=True, took=0.5), use(21, "unknown")), 0)
        self.assertEqual(troubles(use(5, "unknown"), use(15, degraded=True, life="b.1"), use(25, degraded=True),
                                  use(15, degraded=True, took=2)), 4)
