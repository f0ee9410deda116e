"""The admin API on one server."""
import os
import stat

from admin_harness import Admin, ask
from harness import RULES, ServerTest, request, until


class Access(ServerTest):
    def status(self, server, path, *headers, method="GET"):
        return server.call(path, method=method, listener="admin", headers=headers).status

    def test_the_api_needs_the_token_in_the_link_and_the_page_and_metrics_do_not(self):
        server = self.serve("--no-auth", "admin")
        admin = Admin(server)
        self.assertRegex(admin.link, rf"^http://127.0.0.1:{server.port('admin')}/#token=[0-9a-f]{{32}}$")
        for method, path in [("GET", "overview"), ("GET", "rules"), ("POST", "rules"), ("POST", "reset/hourly"),
                             ("GET", f"overview?token={admin.token}")]:
            for headers in [], ["Authorization: Bearer "], [f"Authorization: Bearer {admin.token[:-1]}"]:
                self.assertEqual(self.status(server, f"/api/{path}", *headers, method=method), 401)
        self.assertEqual(len(admin.get("overview")["policies"]), 4)
        self.assertEqual(self.status(server, "/metrics"), 200)
        self.assertEqual(self.status(server, "/metrics", "Origin: http://page.test"), 401)
        page = server.call("/", method="GET", listener="admin")
        self.assertIn("default-src 'none'; script-src 'self';", page.headers["Content-Security-Policy"])
        self.assertNotIn(admin.token.encode(), page.body)
        self.assertIn(b"MIT License", server.call("/chart.min.js", method="GET", listener="admin").body[:200])
        self.assertEqual(self.status(server, "/../rules.yaml"), 404)
        server.stop()
        self.assertNotEqual(Admin(self.serve()).token, admin.token)

    def test_a_token_from_a_file_is_not_logged_and_the_admin_may_have_another(self):
        server = self.serve("--token-file", self.write("token", "for-clients"))
        self.assertEqual(Admin(server, "for-clients").call("rules").status, 200)
        self.assertNotIn("for-clients", server.log)
        server.stop()
        server = self.serve("--token-file", "token", "--admin-token-file", self.write("admin", "for-admins"))
        statuses = [Admin(server, token).call("rules").status for token in ("for-clients", "for-admins")]
        self.assertEqual(statuses, [401, 200])
        self.assertEqual(server.call("/v1/peek/plenty", headers=["X-Weir-Token: for-admins"]).status, 401)

    def test_bad_calls(self):
        admin = Admin(self.serve())
        for reply, status, cause in [
            (admin.call("nothing"), 404, "/api/nothing"),
            (admin.call("acquire/plenty", {}), 404, "POST"),
            (admin.call("traffic", seconds=901), 400, "900"),
            (admin.call("traffic", policy=["a"] * 101), 413, "100"),
            (admin.call("policy", name="hourli"), 404, "hourli"),
            (admin.call("explain/hourli", {}), 404, "hourly"),
            (admin.call("pause/hourly", {"attrs": {"user": "a"}}), 400, "for"),
            (admin.call("rules", RULES), 400, "version"),
            (admin.edit("10/h", "20/h", publish="yes"), 400, "no Redis"),
        ]:
            self.assert_problem(reply, status, cause)
        self.assertEqual(self.rules.read_text(), RULES)


class Readings(ServerTest):
    def test_traffic_from_before_anyone_looked(self):
        server = self.serve()
        ask(server, "hourly", 14, user="a")
        ask(server, "hourly", 3, user="b")
        ask(server, "plenty", 5)
        admin = Admin(server)
        until(lambda: admin.get("overview")["allowed"] == 18)
        series = admin.get("traffic", policy=["", "hourly", "slot"])["series"]
        self.assertEqual([(sum(each["allowed"]), sum(each["refused"])) for each in series],
                         [(18, 4), (13, 4), (0, 0)])
        keys = admin.get("keys")
        self.assertEqual([(key["attrs"], key["requests"], key["refused"]) for key in keys["hottest"]],
                         [({"user": "a"}, 14, 4), ({"user": "b"}, 3, 0)])
        self.assertEqual(keys["most_refused"], keys["hottest"][:1])
        self.assertEqual(admin.get("policy", name="hourly")["refusals"],
                         [{"reason": "rate", "limit": "user", "count": 4}])

    def test_waiters_breakers_shadows_variants_and_alerts(self):
        server = self.serve(rules=RULES + """
  guarded:
    breaker: {min_calls: 1, open_for: 1h}
    limits:
      db: {concurrency: 8, adaptive: {floor: 2}}
      trial: {token_bucket: 1/h, per: user, shadow: true}
      plan: {token_bucket: 9/h, per: user, overrides: [{when: {user: a}, name: gold, token_bucket: 99/h}]}
""")
        tickets = [answer["ticket"] for answer in ask(server, "guarded", 3, user="a")]
        server.call(f"/v1/release?ticket={tickets[0]}&outcome=failed")
        server.call("/v1/acquire/slot")
        server.connect().send(request("/v1/acquire/slot?wait=1h"))
        admin = Admin(server)
        until(lambda: admin.get("policy", name="slot")["waiters"] == 1)
        policy = admin.get("policy", name="guarded")
        db, trial, plan = policy["limits"]
        self.assertEqual((policy["breaker"], trial["shadow_refusals"]), ("open", 2))
        self.assertTrue(db["floor"] == 2 <= db["adaptive"] <= db["ceiling"] == 8, db)
        self.assertIn({"name": "gold", "allowed": 3, "refused": 0}, plan["variants"])
        self.assertEqual(admin.get("keys", policy="guarded")["most_refused"][0]["shadowed"], 2)
        alerts = until(lambda: admin.get("overview")["alerts"])
        self.assertEqual([(alert["name"], alert["policy"]) for alert in alerts], [("breaker_open", "guarded")])

    def test_a_caller_who_leaves_a_queue_was_not_refused(self):
        server = self.serve(rules="policies: {slot: {limits: {db: {concurrency: 1, lease: 1h, per: user}}}}")
        admin = Admin(server)
        ask(server, "slot", 1, user="a")
        waiter = server.connect().send(request("/v1/acquire/slot?user=a&wait=1h"))
        server.await_metric("waiters", 1)
        waiter.close()
        until(lambda: b'result="cancelled"' in server.call("/metrics", method="GET", listener="admin").body)
        policy = admin.get("policy", name="slot")
        self.assertEqual((policy["allowed"], policy["refused"], policy["refusals"]), (1, 0, []))
        self.assertEqual(admin.get("keys")["most_refused"], [])

    def test_look_up_reset_and_pause(self):
        server = self.serve()
        admin = Admin(server)
        key = {"attrs": {"user": "a"}}

        def standing():
            return admin.call("explain/hourly", key).json["limits"][0]["standing"]
        ask(server, "hourly", 4, user="a")
        self.assertEqual([standing()["remaining"] for _ in range(2)], [6, 6])
        self.assertEqual(admin.call("pause/hourly", {**key, "for": "1h"}).json, {"ok": True})
        self.assertEqual((standing()["reason"], self.admitted(server, 1)), ("paused", 0))
        self.assertEqual(admin.call("reset/hourly", key).json, {"ok": True})
        self.assertEqual(self.admitted(server, 11), 10)


class Editing(ServerTest):
    def test_an_edit_is_saved_as_typed_through_a_link_with_mode_and_line_endings(self):
        original = "\ufeff" + f"# Grüße{RULES}".replace("\n", "\r\n")
        (self.folder / "real").mkdir()
        real = self.folder / "real" / "r.yaml"
        real.write_bytes(original.encode())
        real.chmod(0o640)
        if os.geteuid() == 0:
            os.chown(real, 1234, 5678)
        before = real.stat()
        self.rules.unlink()
        self.rules.symlink_to("real/r.yaml")
        admin = Admin(self.serve())
        self.assertEqual(admin.get("rules")["text"], f"# Grüße{RULES}")
        self.assertEqual(admin.edit("10/h, per: user}}}", "20/h,  per: user}}}  # more").status, 200)
        self.assertEqual(admin.size(), 20)
        self.assertEqual(real.read_bytes().decode(),
                         original.replace("10/h, per: user}}}", "20/h,  per: user}}}  # more"))
        after = real.stat()
        self.assertEqual((stat.S_IMODE(after.st_mode), after.st_uid, after.st_gid),
                         (0o640, before.st_uid, before.st_gid))
        self.assertNotEqual(after.st_ino, before.st_ino)
        self.assertEqual((self.rules.is_symlink(), os.listdir(real.parent)), (True, ["r.yaml"]))

    def test_a_bad_edit_changes_nothing(self):
        admin = Admin(self.serve())
        for path in "rules/check", "rules":
            reply = admin.edit("concurrency: 1", "concurency: 1", path)
            self.assert_problem(reply, 400, f"{self.rules}:5: unknown key")
            self.assertEqual((reply.json["file"], reply.json["line"]), (str(self.rules), 5))
            self.assertRegex(reply.json["message"], '^unknown key.*did you mean "concurrency"')
        self.assert_problem(admin.edit("10/h,", "[10/h,"), 400, "YAML")
        self.assert_problem(admin.edit(RULES, ""), 400, "empty")
        self.assert_problem(admin.edit("policies", "store: redis://h:port\npolicies"), 400, "port")
        self.assertIn("restart", admin.edit("policies", "memory: {max_keys: 5}\npolicies", "rules/check")
                      .json["warnings"][0])
        self.assertEqual((self.rules.read_text(), admin.size()), (RULES, 10))

    def test_a_newer_file_is_never_overwritten(self):
        admin = Admin(self.serve())
        old = admin.get("rules")
        for newer in RULES + "# newer\n", "policies: [half", RULES + "# caf\xe9\n":
            self.rules.write_bytes(newer.encode("latin-1"))
            reply = admin.call("rules", RULES.replace("10/h", "20/h"), version=old["version"])
            self.assert_problem(reply, 409, "file")
            self.assertEqual((self.rules.read_text("latin-1"), admin.size()), (newer, 10))

    def test_a_file_that_was_not_taken_is_reported_and_can_be_mended(self):
        admin = Admin(self.serve())
        self.write("rules.yaml", RULES.replace("10/h", "20/huor"))
        until(lambda: admin.get("overview")["reload_failed"])
        self.assertEqual(admin.edit("20/huor", "10/h").status, 200)
        self.assertFalse(admin.get("overview")["reload_failed"])

    def test_a_policy_may_be_about_webhooks(self):
        text = """policies:
  hooks: {limits: {token: {token_bucket: 10/h}}}
  webhooks:
    exempt: {url: "https://example.test/ours", api_token: test}
    limits: {all: {token_bucket: 1/h}}
"""
        admin = Admin(self.serve(rules=text))
        self.assertEqual(admin.get("rules")["text"], text)
        self.assertEqual((admin.edit("10/h", "20/h").status, admin.size("hooks")), (200, 20))

    def test_a_read_only_file(self):
        self.rules.chmod(0o444)
        admin = Admin(self.serve())
        self.assertIn("write", admin.get("rules")["read_only"])
        self.assert_problem(admin.edit("10/h", "20/h"), 403, "read-only")
        self.assertEqual((self.rules.read_text(), admin.size()), (RULES, 10))


class Secrets(ServerTest):
    rules_text = """# store: redis://:hunter1@127.0.0.1:1
store: "redis://app:hunter2@127.0.0.1:1"
x-note: &note ${PRIVATE}
alerts:
  webhook: {url: http://127.0.0.1:1/services/hunter3, token: hunter4}
policies:
  hourly:
    limits:
      user: {token_bucket: "${RATE}", per: user}
"""

    def setUp(self):
        super().setUp()
        self.server = self.serve("--store", "memory", rules=self.rules_text,
                                 env={"PRIVATE": "hunter5", "RATE": "10/h"})
        self.admin = Admin(self.server)

    def test_they_are_neither_shown_nor_lost(self):
        shown = self.admin.call("rules").body + self.admin.edit("policies", "# why\npolicies").body
        self.assertNotIn(b"hunter", shown + self.server.log.encode())
        self.assertIn(b"redis://<hidden-2>", shown)
        self.assertEqual(self.rules.read_text(), self.rules_text.replace("policies", "# why\npolicies"))
        self.assertEqual(self.admin.edit("redis://<hidden-2>", "redis://:typed@127.0.0.1:2").status, 200)
        self.assertIn('store: "redis://:typed@127.0.0.1:2"', self.rules.read_text())

    def test_an_edit_cannot_read_or_redirect_them(self):
        for old, new, cause in [
            ("${RATE}", "${PRIVATE}", "environment variable"),
            ("${RATE}", "${ABSENT}", "only in the file itself"),
            ("${RATE}", "\\x24{PRIVATE}", "environment variable"),
            ('"${RATE}"', "*note", "environment variable"),
            ("per: user", "*note : user", "environment variable"),
            ("per: user", "per: user, <<: {per: '${PRIVATE}'}", "environment variable"),
            ("per: user", "per: user, burst: many", "`weir check`"),
            ("${RATE}", "<hidden-2>", "cannot be moved"),
            ("http://<hidden-3>", "http://127.0.0.1:2/redis://<hidden-2>", "cannot be moved"),
            ("http://<hidden-3>", "http://127.0.0.1:2", "type its token"),
            ("policies", "# <hidden-2>\npolicies", "would be shown"),
            ("policies", "# redis://<hidden-9>\npolicies", "no such"),
            ("policies", "redis: {ca_file: rules.yaml}\npolicies", "name of a file"),
        ]:
            with self.subTest(new):
                reply = self.admin.edit(old, new)
                self.assert_problem(reply, 400, cause)
                self.assertNotIn(b"hunter", reply.body)
        self.assertEqual(self.rules.read_text(), self.rules_text)

    def test_other_ways_to_write_them(self):
        policies = "policies: {p: {limits: {a: {token_bucket: 1/s}}}}"
        for text, status in [
            ("store: redis+sentinel://a,b/name?sentinel_password=hunter", 200),
            ("store: ${URL:-redis://:hunter@h}", 200),
            ("store: 'redis://:it''s\"hunter@h'  # and redis://:hunter@old", 200),
            ("store: >-\n  redis://:hunter@h", 200),
            ("alerts:\n  webhook:\n    url: https://example.test/hunter\n    'token': \"hunter\"", 200),
            ('store: "redis:\\/\\/:hunter@h"', 409),
            ("store: redis://:a hunter@h", 409),
            ("x-token: &t hunter\nalerts: {webhook: {url: 'http://h', token: *t}}", 409),
        ]:
            with self.subTest(text):
                self.write("rules.yaml", f"{policies}\n{text}\n")
                reply = self.admin.call("rules")
                self.assertEqual((reply.status, b"hunter" in reply.body), (status, False), reply.body)
