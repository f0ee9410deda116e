"""What Envoy's rate limit service answers."""
import time
from pathlib import Path

from google.protobuf import json_format

from envoy_harness import CONFIG, EnvoyTest, Status, descriptor, pb, query, retry_after, summary

DAY = 86400


def limit(count, **more):
    return {"unit": "year", "requests_per_unit": count, **more}


def config(*descriptors):
    return str({"domain": "d", "descriptors": list(descriptors)})


class Imported(EnvoyTest):
    def test_a_refusal_charges_no_other_descriptor(self):
        ask = self.start()
        self.assertEqual([ask("b=1", "a=1") for _ in range(4)],
                         ["ok: ok 9, ok 1", "ok: ok 8, ok 0", "over: ok 8, over 0", "over: ok 8, over 0"])
        self.assertEqual(ask("b=1", "a=2", "c=1", hits=2), "ok: ok 6, ok 0, ok")
        self.assertEqual(ask("b=2", "b=2"), "ok: ok 8, ok 8")
        self.assertEqual(ask("a=1", domain="unknown"), "ok: ok")
        refused = ask.ask("a=1")
        self.assertEqual(refused.statuses[0].current_limit,
                         pb.RateLimit(requests_per_unit=2, unit="YEAR", name="two"))
        self.assertEqual(retry_after(refused), refused.statuses[0].duration_until_reset.seconds)
        self.assertIsNone(retry_after(ask.ask("a=3", hits=3)))

    def test_windows_count_from_the_epoch(self):
        lengths = {"Second": 1, "minute": 60, "HOUR": 3600, "day": DAY, "week": 7 * DAY, "month": 30 * DAY,
                   "year": 365 * DAY}
        ask = self.start(config(*[{"key": unit, "rate_limit": limit(5, unit=unit)} for unit in lengths]))
        for hits in 0, 1, 6:
            before = int(time.time())
            statuses = ask.ask(*[descriptor(f"{unit}={hits}", hits=hits) for unit in lengths]).statuses
            seconds = range(before - 1, int(time.time()) + 2)
            for (unit, length), status in zip(lengths.items(), statuses, strict=True):
                self.assertEqual(pb.Unit.Name(status.current_limit.unit), unit.upper())
                self.assertIn(status.duration_until_reset.seconds, [length - now % length for now in seconds], unit)

    def test_matching(self):
        ask = self.start(config(
            {"key": "u", "rate_limit": limit(10),
             "descriptors": [{"key": "p", "value": "/x", "rate_limit": limit(2)}]},
            {"key": "u", "value": "v*", "rate_limit": limit(30)},
            {"key": "u", "value": "v*p*", "rate_limit": limit(40)},
            {"key": "u", "value": "vip", "rate_limit": limit(99)},
            {"key": "u", "value": "*?", "rate_limit": limit(50)},
            {"key": "u", "value": "${HOME}", "rate_limit": limit(60)},
            {"key": "u", "value": 7, "rate_limit": limit(70)},
            {"key": "u", "value": "free"}))
        expected = {"u=1": 10, "u=": 10, "u=1,p=/x": 2, "u=1,p=/y": 0, "u=vip": 99, "u=vip,p=/x": 0, "p=/x,u=1": 0,
                    "u=vamp": 30, "u=v": 30, "u=why?": 50, "u=${HOME}": 60, "u=7": 70, "u=free": 0, "U=1": 0}
        limits = [status.current_limit.requests_per_unit for status in ask.ask(*expected).statuses]
        self.assertEqual(dict(zip(expected, limits)), expected)

    def test_which_values_share_a_count(self):
        ask = self.start(config(
            {"key": "f", "value": "own/*", "rate_limit": limit(5)},
            {"key": "f", "value": "all/*", "share_threshold": True, "rate_limit": limit(5),
             "descriptors": [{"key": "m", "rate_limit": limit(5)}]},
            {"key": "x", "descriptors": [{"key": "y", "rate_limit": limit(5)}]}))
        long = "f=own/" + "x" * 9000
        for first, second, left in [("f=own/1", "f=own/2", 4), ("f=all/1", "f=all/2", 3),
                                    ("f=all/1,m=a", "f=all/2,m=a", 3), ("f=all/1,m=b", "f=all/1,m=c", 4),
                                    ("x=1_y_2,y=3", "x=1,y=2_y_3", 4), (long + "1", long + "2", 4)]:
            self.assertEqual((ask(first), ask(second)), ("ok: ok 4", f"ok: ok {left}"), second[:20])

    def test_unlimited_shadow_zero_and_replaces(self):
        ask = self.start(config(
            {"key": "old", "rate_limit": limit(1, name="old")},
            {"key": "new", "rate_limit": limit(5, replaces=[{"name": "old"}])},
            {"key": "free", "rate_limit": {"unlimited": True, "replaces": [{"name": "old"}]}},
            {"key": "shade", "shadow_mode": True, "rate_limit": limit(1)},
            {"key": "banned", "rate_limit": limit(0)}))
        self.assertEqual([ask("old=1", "new=1"), ask("free=1", "old=1"), ask("old=1")],
                         ["ok: ok, ok 4", "ok: ok, ok", "ok: ok 0"])
        self.assertEqual(ask.ask("free=1").statuses[0].limit_remaining, 2**32 - 1)
        self.assertEqual([ask("shade=1", "new=2") for _ in range(2)], ["ok: ok 0, ok 4", "ok: ok 0, ok 3"])
        self.assertEqual(ask("banned=1"), "over: over 0")

    def test_quotas_refuse_only_together_and_tell_which_passed(self):
        ask = self.start(config(
            {"key": "q1", "quota_mode": True, "rate_limit": limit(1), "metadata": {"to": {"q1": [1.5, True]}}},
            {"key": "q2", "quota_mode": True, "rate_limit": limit(2, unit="month"),
             "metadata": {"to": {"q2": "7"}}},
            {"key": "q3", "quota_mode": True, "shadow_mode": True, "rate_limit": limit(0)}))
        answers = [ask.ask("q1=", "q2=") for _ in range(3)]
        self.assertEqual([summary(each) for each in answers],
                         ["ok: ok 0, ok 1", "ok: over 0, ok 0", "over: over 0, over 0"])
        self.assertEqual([json_format.MessageToDict(each.dynamic_metadata) for each in answers],
                         [{"metadata": {"to": {"q1": [1.5, True], "q2": "7"}}}, {"metadata": {"to": {"q2": "7"}}},
                          {}])
        self.assertEqual(retry_after(answers[2]),
                         min(each.duration_until_reset.seconds for each in answers[2].statuses))
        self.assertEqual(ask("q1=", "q3="), "ok: over 0, ok 0")

    def test_usage_reported_afterwards_counts_and_can_be_given_back(self):
        ask = self.start()
        steps = [(0, "ok: ok 10"), (10, "ok: ok 0"), (0, "over: over 0"), (5, "over: over 0"), (-5, "ok: ok 0"),
                 (0, "over: over 0"), (-3, "ok: ok 3"), (-99, "ok: ok 10"), (2**64 - 1, "over: over 0"),
                 (0, "over: over 0")]
        for hits, expected in steps:
            self.assertEqual(ask(descriptor("b=1", hits=abs(hits), is_negative_hits=hits < 0), hits=7), expected,
                             hits)
        self.assertEqual(ask(descriptor("b=2", hits=4), "b=1"), "over: ok 6, over 0")

    def test_a_descriptor_may_bring_its_limit(self):
        ask = self.start()
        own = descriptor("unlisted=1", limit={"requests_per_unit": 1, "unit": "YEAR"})
        self.assertEqual([ask(own), ask(own), ask(own, domain="unknown")], ["ok: ok 0", "over: over 0", "ok: ok"])
        self.assert_fails(Status.INVALID_ARGUMENT, "needs a unit", ask,
                          descriptor("a=1", limit={"requests_per_unit": 1}))


class Policies(EnvoyTest):
    rules_text = """policies:
      api:
        limits:
          user: {sliding_window: 3/h, per: user}
          ip: {token_bucket: 100/365d, per: ip, if_missing: skip}
        block: {user: mallory}
      odd: {limits: {a: {sliding_window: 10/90min}}}
      drip: {limits: {a: {leaky_bucket: 5/s, queue: 5}}}
      slow: {limits: {a: {leaky_bucket: 1/h, queue: 5}}}
      slot: {limits: {a: {concurrency: 1}}}
      guarded: {breaker: true}
      trial: {limits: {a: {concurrency: 1, shadow: true}, b: {token_bucket: 1/h, per: user, shadow: true}}}
    """

    def test_entries_are_attributes(self):
        ask = self.start(rules=self.rules_text)
        self.assertEqual(ask("user=a,id=1", "ip=1,user=a,id=2", domain="api"), "ok: ok 2, ok 2")
        self.assertEqual(self.server.call("/v1/acquire/api?user=a").json["remaining"], 1)
        refused = ask.ask("user=a", domain="api", hits=2)
        self.assertEqual(summary(refused), "over: over 0")
        self.assertEqual(refused.statuses[0].current_limit,
                         pb.RateLimit(requests_per_unit=3, unit="HOUR", name="user"))
        self.assertIn(retry_after(refused), range(3500, 3601))
        self.assertEqual(ask("user=mallory", domain="api"), "over: over")
        self.assertEqual(ask("user=" + "x" * 5000, domain="api"), "ok: ok 2")
        self.assertEqual(ask("ip=1", domain="api"), "over: over")
        self.assertEqual(ask("user=c", "user=d", domain="api"), "over: over, over")
        self.assert_fails(Status.FAILED_PRECONDITION, "concurrency", ask, "a=1", domain="slot")
        self.assert_fails(Status.FAILED_PRECONDITION, "breaker", ask, "a=1", domain="guarded")
        self.assertEqual([ask(entry, domain="trial")[:3] for entry in ("a=1", "user=a", "user=a")], ["ok:"] * 3)

    def test_usage_reported_afterwards_counts(self):
        ask = self.start(rules=self.rules_text)
        self.assertEqual([ask(descriptor("k=", hits=hits), domain="odd") for hits in (0, 4, 0, 7, 0)],
                         ["ok: ok 10", "ok: ok 6", "ok: ok 6", "over: over 0", "over: over 0"])
        self.assertEqual(ask.ask("k=", domain="odd").statuses[0].current_limit,
                         pb.RateLimit(requests_per_unit=10, unit="UNKNOWN", name="a"))
        self.assert_fails(Status.INVALID_ARGUMENT, "negative", ask, descriptor("k=", is_negative_hits=True),
                          domain="odd")

    def test_a_delay_is_sat_out_if_the_deadline_allows(self):
        ask = self.start(rules=self.rules_text)
        began = time.monotonic()
        self.assertEqual([ask.ask("k=", domain="drip").overall_code for _ in range(2)], [pb.OK] * 2)
        self.assertGreater(time.monotonic() - began, 0.19)
        self.assertEqual([ask.ask("k=", domain="slow").overall_code for _ in range(2)], [pb.OK, pb.OVER_LIMIT])


class Json(EnvoyTest):
    def test_it_is_the_same_service(self):
        ask = self.start(CONFIG + "  - {key: m, rate_limit: {unlimited: true}, metadata: {n: 1, l: [x, null]}}")
        self.assertEqual(ask("a=1"), "ok: ok 1")
        asked = query("a=1", "m=1", descriptor("c=1", hits=3, limit={"requests_per_unit": 9, "unit": "YEAR"}))
        for snake, status, expected in (False, 200, "ok: ok 0, ok, ok 6"), (True, 429, "over: over 0, ok, ok 3"):
            reply = self.server.call("/json", json_format.MessageToDict(asked, preserving_proto_field_name=snake))
            answer = json_format.Parse(reply.body, pb.RateLimitResponse())
            self.assertEqual((reply.status, summary(answer)), (status, expected))
            self.assertEqual(reply.json, json_format.MessageToDict(answer))
            self.assertEqual(reply.json["dynamicMetadata"], {"metadata": {"n": 1, "l": ["x", None]}})
        self.assertEqual(int(reply.headers["Retry-After"]), retry_after(answer))
        self.assertEqual(self.server.call("/healthcheck", method="GET").body, b"OK")

    def test_bad_requests_charge_nothing(self):
        ask = self.start()
        good = {"entries": [{"key": "a", "value": "1"}]}
        for body, status, cause in [
            (b"{", 400, "not valid JSON"), (b"[" * 99, 400, "not valid JSON"), ([], 400, "takes an object"),
            ({"descriptors": [good]}, 400, "domain is empty"), ({"domain": "d"}, 400, "no descriptors"),
            ({"domain": "d", "descriptors": [good], "hits": 1}, 400, 'unknown field "hits"'),
            ({"domain": "d", "descriptors": [good], "hitsAddend": -1}, 400, "whole number"),
            ({"domain": "d", "descriptors": [good], "hitsAddend": 2**32}, 400, "whole number"),
            ({"domain": "d", "descriptors": [good, {"limit": {"unit": "EON"}}]}, 400, "a unit"),
            ({"domain": "d", "descriptors": [good] * 257}, 413, "256 descriptors"),
        ]:
            self.assert_problem(self.server.call("/json", body), status, cause)
        self.assertEqual(ask("a=1"), "ok: ok 1")

    def test_a_delay_is_sat_out(self):
        self.start(rules="policies: {drip: {limits: {a: {leaky_bucket: 10/s, queue: 5}}}}")
        began = time.monotonic()
        self.assertEqual([self.server.call("/json", {"domain": "drip", "descriptors": [{}]}).status for _ in "12"],
                         [200, 200])
        self.assertGreater(time.monotonic() - began, 0.09)

    def test_it_is_absent_unless_asked_for(self):
        self.assertEqual(self.serve().call("/json", {}).status, 404)


class Stores(EnvoyTest):
    def test_a_full_store_refuses_new_keys(self):
        ask = self.start(CONFIG, "--max-keys", "64")
        self.assertEqual(ask("a=known"), "ok: ok 1")
        answers = (ask.ask(f"a={number}") for number in range(5000))
        self.assertEqual(retry_after(next(each for each in answers if each.overall_code == pb.OVER_LIMIT)), 1)
        self.assertEqual(ask("a=known"), "ok: ok 0")

    def test_counts_survive_a_restart(self):
        self.assertEqual(self.start()("b=1", hits=4), "ok: ok 6")
        self.server.stop()
        self.assertEqual(self.start()("b=1"), "ok: ok 5")

    def test_the_example(self):
        ask = self.start((Path(__file__).parents[2] / "examples/envoy.yaml").read_text())
        self.assertEqual(ask("remote_address=192.0.2.1", "path=/login,remote_address=192.0.2.1", "path=/export/a",
                             "remote_address=10.0.0.1", domain="edge"), "ok: ok 599, ok 4, ok 999, ok")
        self.assertEqual(ask("remote_address=192.0.2.1", "partner=p", domain="edge"), "ok: ok, ok 99")
