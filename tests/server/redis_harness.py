"""Several servers on one real Redis, and callers that keep them busy."""
import contextlib
import os
import subprocess
import threading
import time
from collections import namedtuple

from harness import PATIENCE, Client, ServerTest, until
from redis_servers import Redis

Answer = namedtuple("Answer", "node status json began took")


class RedisTest(ServerTest):
    """Its rules files name `self.store`. Unless a test is about the timeout, a busy machine must not reach it."""
    settings = "timeout: 20s"

    def open_store(self):
        self.redis = Redis(self.addCleanup)
        return self.redis.url

    def setUp(self):
        self.store = self.open_store()
        self.prefix = self.id()[-60:]
        super().setUp()

    def write(self, name, text):
        if name == "rules.yaml":
            text = f"store: {self.store}\nredis: {{prefix: {self.prefix}, {self.settings}}}\n{text}"
        return super().write(name, text)

    def serve_nodes(self, rules, *each_flags):
        """Returns once they know of each other. Give a count, or the flags of each node."""
        self.write("rules.yaml", rules)
        each_flags = [()] * each_flags[0] if isinstance(each_flags[0], int) else each_flags
        nodes = [self.launch("--threads", "1", *flags) for flags in each_flags]
        for node in nodes:
            node.await_metric("redis_nodes", len(nodes))
        return nodes

    def run_jobs(self, jobs, milliseconds, output):
        """A program that holds the library's permits, of the policy `transcode`."""
        command = [os.environ["TRANSCODING"], self.rules, str(jobs), str(milliseconds)]
        process = self.enterContext(subprocess.Popen(command, stdout=output))
        self.addCleanup(process.kill)
        return process

    def await_recovery(self, nodes, target):
        """Until each node's answers for `target`, a peek, come from Redis again."""
        for node in nodes:
            until(lambda: node.metric("redis_connected") and "degraded" not in node.call(target).json)


class Load:
    """Callers that ask over and over, each on a connection of its own, until the block ends."""

    def __init__(self, nodes, target, callers_each=2, pause=0.002):
        self.answers = []
        self.failures = []
        self.deadline = time.monotonic() + 4 * PATIENCE
        self.nodes = nodes
        self.threads = [threading.Thread(target=self.ask, args=(node, target, pause))
                        for node in nodes for _ in range(callers_each)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.deadline = 0
        for thread in self.threads:
            thread.join()
        assert not self.failures, self.failures

    def ask(self, node, target, pause):
        try:
            with contextlib.closing(Client(node.port())) as client:
                while (began := time.monotonic()) < self.deadline:
                    reply = client.call(target() if callable(target) else target)
                    self.answers.append(Answer(node, reply.status, reply.json, began, time.monotonic() - began))
                    time.sleep(pause)
        except Exception as failure:
            self.failures.append(failure)

    def await_each_node(self, fits):
        """Until every node has given such an answer to a request made from now on."""
        start = time.monotonic()
        until(lambda: {each.node for each in self.answers if each.began > start and fits(each)} == {*self.nodes})

    def admitted(self, node=None):
        return sum(each.status == 200 and node in (None, each.node) for each in self.answers)

    @property
    def longest(self):
        return max(each.took for each in self.answers)

    @property
    def statuses(self):
        return {each.status for each in self.answers}


def degraded(answer):
    return answer.json.get("degraded", False)


def admitted_by_redis(answer):
    return answer.status == 200 and not degraded(answer)


def refused_by_redis(answer):
    return answer.status == 429 and not degraded(answer)


def refused_locally(answer):
    return answer.status == 429 and degraded(answer)


class FaultTest(RedisTest):
    """The example in docs/guarantees.md: a limit of 100 on three nodes weighted 3:4:3. Nothing refills in time to
    matter. The timeout is long, so that a busy machine can still tell none from one, and one from two."""
    TIMEOUT = 2
    PLENTY = 100_000
    settings = f"timeout: {TIMEOUT}s"
    rules_text = """policies:
      hundred: {limits: {a: {token_bucket: 100/365d}}}
      strict: {limits: {a: {token_bucket: 100/365d}}, on_store_failure: deny}
      plenty: {limits: {a: {token_bucket: 100000/365d, per: k, if_missing: share}}}
      pair: {limits: {a: {token_bucket: 100000/365d, per: k}, b: {sliding_window: 100000/365d, per: k}}}
      span: {limits: {a: {token_bucket: 100000/365d, per: k}, b: {token_bucket: 100000/365d, per: j}}}
      slots: {limits: {a: {concurrency: 10, lease: 1h}}}
      slot: {limits: {a: {concurrency: 1, lease: 1h}}, on_store_failure: deny}
      transcode: {limits: {a: {concurrency: 1, lease: 1h}}}
    """

    def serve_three(self, *flags_of_last):
        self.nodes = self.serve_nodes(self.rules_text, ["--weight", "3"], ["--weight", "4"],
                                      ["--weight", "3", *flags_of_last])
        return self.nodes

    def spend(self, *costs):
        """Of the hundred, on each node."""
        for node, cost in zip(self.nodes, costs):
            reply = node.call(f"/v1/acquire/hundred?cost={cost}")
            self.assertEqual((reply.status, reply.json.get("degraded")), (200, None))

    def left(self, target="hundred"):
        """As Redis has it, once every node is back. A node pays what it owes of a key before it peeks."""
        self.await_recovery(self.nodes, f"/v1/peek/{target}")
        return self.nodes[0].call(f"/v1/peek/{target}").json["remaining"]

    def uncounted(self, load, targets=("plenty",)):
        """How many of its admissions Redis does not know of."""
        return load.admitted() - sum(self.PLENTY - self.left(target) for target in targets)

    def assert_held_at_most_once(self, load):
        self.assertLessEqual(load.statuses, {200, 429})
        self.assertLess(load.longest, 2 * self.TIMEOUT)
        self.assertLessEqual(sum(each.took > 0.9 * self.TIMEOUT for each in load.answers), len(load.threads))

    def assert_unnoticed(self, load):
        self.assertEqual((load.statuses, sum(map(degraded, load.answers))), ({200}, 0))
        self.assertLess(load.longest, self.TIMEOUT)
