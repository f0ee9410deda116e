"""Several servers on a real Redis: what each knows of the others, and publishing rules."""
import struct
import subprocess
from pathlib import Path

import redis
from admin_harness import Admin
from harness import ServerTest, until
from redis_servers import Redis

SHARED = """# For everyone
policies:
  hourly: {limits: {user: {token_bucket: 10/h, per: user}}}  # why

routes:
  - {path: /**, policy: hourly, attrs: {user: header.x-user}, upstream: "http://127.0.0.1:1"}
"""


class Nodes(ServerTest):
    def setUp(self):
        super().setUp()
        self.redis = Redis(self.addCleanup)
        self.client = redis.Redis.from_url(self.redis.url)
        self.addCleanup(self.client.close)

    def text_of(self, name, shared=SHARED):
        url = self.redis.url.replace("//", f"//default:hunter-{name}@")
        own = f"# Only {name}\nstore: {url}\nredis: {{timeout: 20s}}\n\n"
        return f"{own}{shared}trusted_proxies: [10.0.0.{ord(name)}]\n"

    def file_of(self, name):
        return self.folder / f"{name}.yaml"

    def start(self, name, *flags, shared=SHARED):
        self.rules = self.file_of(name)
        if not self.rules.exists():
            self.write(self.rules.name, self.text_of(name, shared))
        return Admin(self.launch("--name", name, "--threads", "1", *flags))

    def await_states(self, admin, **states):
        def found():
            nodes = admin.get("overview")["nodes"]
            return {node.get("name"): node.get("state") for node in nodes} == states and nodes
        return {node["name"]: node for node in until(found)}

    def publish(self, admin, old, new, reach="yes"):
        reply = admin.edit(old, new, publish=reach)
        self.assertEqual(reply.status, 200, reply.body)

    def assert_file(self, name, rate):
        self.assertEqual(self.file_of(name).read_text(), self.text_of(name, SHARED.replace("10/h", rate)))


class Publishing(Nodes):
    def test_each_node_saves_the_rules_and_keeps_its_own_settings(self):
        a, b = self.start("a"), self.start("b", "--weight", "3")
        nodes = self.await_states(a, a=None, b=None)
        self.assertEqual([(nodes[name]["share"], nodes[name]["self"]) for name in "ab"],
                         [(0.25, True), (0.75, False)])
        self.assertEqual(nodes["a"]["rules"], nodes["b"]["rules"])
        self.assertEqual(a.edit("10/h", "15/h").status, 200)
        self.assertEqual((a.size(), b.size()), (15, 10))

        self.publish(a, "15/h", "20/h")
        after = self.await_states(a, a="published", b="published")
        self.assertTrue(after["a"]["rules"] == after["b"]["rules"] != nodes["a"]["rules"])
        for name, node in ("a", a), ("b", b):
            self.assertEqual(node.size(), 20)
            self.assert_file(name, "20/h")
        for key in self.client.keys():
            self.assertGreater(self.client.ttl(key), 0)
            self.assertNotRegex(self.client.get(key), b"hunter|Only|10\\.0\\.0")

    def test_rules_that_the_first_release_published_are_taken(self):
        fixture = Path(__file__).parents[1] / "redis/store/format-1.redis"
        boards = [line for line in fixture.read_text().splitlines() if line.startswith("SET weir:1:%board:")]
        subprocess.run(["redis-cli", "-u", self.redis.url], input="\n".join(boards), text=True, check=True,
                       stdout=subprocess.DEVNULL)
        b = self.start("b")
        self.await_states(b, b="published")
        self.assert_file("b", "20/h")

    def test_a_node_that_keeps_its_own_settings_last_takes_comments_at_the_end(self):
        self.write("a.yaml", self.text_of("a").rpartition("trusted_proxies")[0])
        a, b = self.start("a"), self.start("b")
        self.publish(a, ':1"}\n', ':1"}\n# - {path: /old}\n')
        self.await_states(b, a="published", b="published")
        self.publish(a, "10/h", "20/h")
        b.await_size(20)
        self.assertEqual(self.file_of("b").read_text().count("/old"), 1)

    def test_nodes_may_share_a_file(self):
        self.file_of("b").symlink_to(self.write("a.yaml", self.text_of("a")))
        a, b = self.start("a"), self.start("b")
        self.publish(b, "10/h", "20/h")
        self.await_states(b, a="published", b="published")
        self.assertEqual((a.size(), b.size()), (20, 20))
        self.assert_file("a", "20/h")

    def test_a_node_that_was_down_catches_up_unless_its_file_was_changed(self):
        a = self.start("a")
        self.publish(a, "10/h", "20/h")
        a.server.stop()
        a = self.start("a")
        self.publish(a, "20/h", "30/h")
        b = self.start("b")
        self.start("c", shared=SHARED.replace("10/h", "7/h"))
        self.start("d", "--published-rules", "ignore")
        self.await_states(a, a="published", b="published", c="kept", d="ignored")
        for name, rate in ("b", "30/h"), ("c", "7/h"), ("d", "10/h"):
            self.assert_file(name, rate)

        b.server.stop()
        self.write("b.yaml", self.text_of("b"))  # put back on purpose
        self.await_states(self.start("b"), a="published", b="kept", c="kept", d="ignored")
        self.assert_file("b", "10/h")

        self.publish(a, "30/h", "40/h", "everywhere")
        self.await_states(a, a="published", b="published", c="published", d="ignored")
        self.assert_file("c", "40/h")

    def test_a_read_only_file_leaves_the_rules_in_memory_until_they_are_withdrawn(self):
        for name in "ab":
            self.write(f"{name}.yaml", self.text_of(name)).chmod(0o444)
        a = self.start("a")
        self.publish(a, "10/h", "20/h")
        self.publish(a, "20/h", "30/h")
        self.assertTrue(a.get("rules")["unsaved"])
        for _ in range(2):
            b = self.start("b")
            self.await_states(b, a="unsaved", b="unsaved")
            self.assertEqual((a.size(), b.size()), (30, 30))
            b.server.stop()
        self.assertEqual(a.call("rules/withdraw", b"").status, 200)
        b = self.start("b")
        self.await_states(b, a=None, b=None)
        self.assertEqual((a.size(), b.size()), (30, 10))
        self.assert_file("a", "10/h")
        self.write("a.yaml", self.text_of("a", SHARED.replace("10/h", "5/h")))
        a.await_size(5)


class Trouble(Nodes):
    def forge(self, stamp, replaces, rules):
        """Writes a publication to this test's Redis, in format 1."""
        for board, name, text in (("published", b"rules", f"{stamp}\n0\n{replaces}\nforger\n{rules}".encode()),
                                  ("stamp", b"stamp", stamp.encode())):
            entry = struct.pack("<dI", 4e15, len(name)) + name + struct.pack("<I", len(text)) + text
            self.client.set(f"weir:1:%board:{board}", struct.pack("<Bd", 0xBB, 4e15) + entry)

    def test_writing_to_redis_gives_no_more_than_the_policies(self):
        a = self.start("a")
        own = self.await_states(a, a=None)["a"]["rules"]
        for number, (rules, cause) in enumerate([
            (SHARED + "alerts: {webhook: 'http://127.0.0.1:2'}\n", "only"),
            (SHARED.replace("0.1:1", "0.1:2"), "upstream"),
            (SHARED.replace("header.x-user", "header.authorization"), "source"),
            (SHARED.replace("10/h", "'${HOME}'"), "environment variable"),
            (SHARED.replace("10/h", "10/huor"), "a.yaml:7"),
        ]):
            self.forge(f"stamp{number}", own, rules)
            until(lambda: cause in a.get("overview")["nodes"][0].get("refusal", ""))
            self.await_states(a, a="refused")
            self.assert_file("a", "10/h")
        self.forge("valid", own, SHARED.replace("10/h", "20/h"))
        a.await_size(20)

    def test_with_redis_away_an_edit_is_saved_and_publishing_says_so(self):
        a = self.start("a")
        self.await_states(a, a=None)
        self.client.shutdown(nosave=True)
        until(lambda: not a.get("overview")["store"]["connected"])
        self.assert_problem(a.edit("10/h", "20/h", publish="yes"), 503, "this node has the rules")
        self.assert_file("a", "20/h")
