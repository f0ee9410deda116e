"""Envoy's rate limit service on a real Redis."""
import struct

import test_envoy
from envoy_harness import (RST_STREAM, EnvoyTest, Wire, call_frames, descriptor, frame, framed, query, retry_after,
                           summary)
from harness import until
from redis_harness import RedisTest


class Imported(RedisTest, test_envoy.Imported):
    pass


class Policies(RedisTest, test_envoy.Policies):
    pass


class Sharing(RedisTest, EnvoyTest):
    def test_nodes_share_counts(self):
        first, second = self.start(), self.start()
        self.assertEqual([first("a=1"), second("a=1"), first("a=1")], ["ok: ok 1", "ok: ok 0", "over: over 0"])
        reply = self.server.call("/json",
                                 {"domain": "d", "descriptors": [{"entries": [{"key": "a", "value": "1"}]}]})
        self.assertEqual(reply.status, 429)

    def test_calls_overtake_expire_and_are_cancelled_while_redis_stalls(self):
        ask = self.start()
        wire = Wire(self.server)
        counted = framed(query("b=1"))
        self.redis.freeze()
        wire.send(call_frames(1, counted), call_frames(3, counted), frame(RST_STREAM, 0, 3, struct.pack(">I", 8)),
                  call_frames(5, counted, **{"grpc-timeout": "20m"}), call_frames(7, framed(query("unlisted=1"))))
        self.assertEqual({wire.status(), wire.status()}, {(7, 0), (5, 4)})
        self.redis.thaw()
        self.assertEqual(wire.status(), (1, 0))
        until(lambda: ask(descriptor("b=1", hits=0)) == "ok: ok 7")
        wire.sync()
        self.assertNotIn(3, [each.stream for each in wire.seen])

    def test_an_outage_is_no_error(self):
        ask = self.start(rules="policies: {strict: {limits: {a: {token_bucket: 9/h}}, on_store_failure: deny}}")
        self.redis.kill()
        self.server.await_metric("redis_connected", 0)
        self.assertEqual([ask("a=1") for _ in range(3)], ["ok: ok 1", "ok: ok 0", "over: over 0"])
        refused = ask.ask("k=", domain="strict")
        self.assertEqual((summary(refused)[:5], retry_after(refused)), ("over:", 1))
