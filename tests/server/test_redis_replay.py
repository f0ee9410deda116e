"""`weir replay --store`."""
import json
import random
import signal
import subprocess

from harness import PATIENCE, WEIR, until
from redis_harness import RedisTest

RULES = """policies:
  p:
    limits:
      hot: {token_bucket: 30/s, prefetch: true}
      user: {sliding_window: 5/s, per: user}
      own: {fixed_window: 25/s, scope: node}
      db: {concurrency: 3, lease: 200ms}
    on_store_failure: allow
"""


def events(count):
    chance = random.Random(1)
    for i in range(count):
        attrs = {"attrs": {"user": chance.randrange(4)}}
        fields = chance.choice([{**attrs, "as": f"t{i % 5}", "cost": chance.randint(1, 3)}] * 4 + [
            {"op": "release", "ticket": f"t{i % 5}", "cost": 1}, {"op": "peek", **attrs}, {"op": "charge", **attrs},
            {"op": "acquire"}])
        yield json.dumps({"at": i / 50, **fields}) + "\n"


class Replay(RedisTest):
    def setUp(self):
        super().setUp()
        self.write("rules.yaml", RULES)
        self.write("events", "".join(events(3000)))

    def start(self, source, *flags):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen([WEIR, "replay", self.rules, source, "--decisions", *flags], cwd=self.folder,
                                   text=True, **pipes)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def start_and_stall(self):
        """It is left waiting for input, with keys in Redis."""
        process = self.start("-", "--store", self.store)
        process.stdin.write("".join(json.dumps({"at": at, "attrs": {"user": 1}}) + "\n" for at in (0, 250, 500)))
        process.stdin.flush()
        until(lambda: self.redis("DBSIZE") >= 3)
        return process

    def test_it_answers_as_memory_does_and_touches_no_live_limit(self):
        server = self.serve(rules=RULES.replace("5/s, per", "5/h, per"))
        server.call("/v1/charge/p?user=1&costs.user=5")
        server.stop()
        self.write("rules.yaml", RULES)
        live = self.redis("KEYS", "*")

        self.redis.freeze()  # the rules name it, and without the flag it is not used
        from_memory = self.start("events", "--json").communicate(timeout=PATIENCE)
        self.redis.thaw()
        self.assertEqual(len(from_memory[0].splitlines()), 3001)
        replay = self.start("events", "--json", "--store", self.store)
        self.assertEqual(replay.communicate(timeout=4 * PATIENCE), from_memory)
        self.assertEqual(replay.returncode, 0)
        self.assertGreater(int(self.redis.info("total_commands_processed")), 2000)
        self.assertCountEqual(self.redis("KEYS", "*"), live)

    def test_a_signal_deletes_its_keys(self):
        for how in signal.SIGINT, signal.SIGTERM:
            replay = self.start_and_stall()
            replay.send_signal(how)
            self.assertEqual(replay.wait(PATIENCE), -how)
            self.assertEqual(self.redis("KEYS", "*"), [])

    def test_a_closed_pipe_deletes_its_keys(self):
        replay = self.start("events", "--store", self.store)
        self.assertIn("line", json.loads(next(line for line in replay.stdout if "error" in line)))
        replay.stdout.close()
        self.assertEqual(replay.wait(PATIENCE), -signal.SIGPIPE)
        self.assertEqual(self.redis("KEYS", "*"), [])

    def test_a_failure_of_redis_ends_it(self):
        replay = self.start_and_stall()
        self.redis.kill()
        answers, problems = replay.communicate(timeout=PATIENCE)
        self.assertEqual(replay.returncode, 69)
        self.assertRegex(problems, "stdin:[12]: the replay ends here")
        self.assertNotIn("degraded", answers)

        for url, exit_code in (self.store, 69), (self.store + "/x", 78), ("", 64):
            self.assertEqual(self.start("events", "--store", url).wait(PATIENCE), exit_code)
