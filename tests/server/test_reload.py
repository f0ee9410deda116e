"""Changing the rules under a running server."""
import signal

from harness import RULES, ServerTest


def hourly(count):
    return RULES.replace("10/h", f"{count}/h")


class Reload(ServerTest):
    def test_raising_a_limit_keeps_usage(self):
        server = self.serve()
        self.assertEqual(self.admitted(server, 50), 10)
        self.rules.write_text(hourly(20))
        server.await_metric("reloads_total", 1)
        self.assertEqual(self.admitted(server, 50), 10)

    def test_lowering_a_limit_does_not_underflow(self):
        server = self.serve(rules=hourly(5))
        self.admitted(server, 4)
        self.write("rules.yaml", hourly(2))
        server.await_metric("reloads_total", 1)
        refused = server.call("/v1/acquire/hourly?user=a")
        self.assertEqual((refused.status, refused.json["remaining"]), (429, 0))

    def test_sighup_with_the_same_rules_changes_nothing(self):
        server = self.serve()
        self.admitted(server, 4)
        server.process.send_signal(signal.SIGHUP)
        server.await_metric("reloads_total", 1)
        self.assertEqual(self.admitted(server, 10), 6)

    def test_broken_rules_leave_the_old_ones_loudly(self):
        server = self.serve()
        breakages = [lambda: self.write("rules.yaml", RULES[:50]), lambda: self.write("rules.yaml", ""),
                     self.rules.unlink]
        for failures, damage in enumerate(breakages, 1):
            damage()
            server.await_metric("reload_failures_total", failures)
            self.assertEqual(self.admitted(server, 11, f"/v1/acquire/hourly?user={failures}"), 10)
        self.assertRegex(server.log, r"error: reload failed.*rules.yaml:\d")
        self.write("rules.yaml", hourly(3))
        server.await_metric("reloads_total", 1)
        self.assertEqual(self.admitted(server, 11), 3)

    def test_a_file_that_is_still_changing_is_not_taken(self):
        server = self.serve()
        # Two polls come and go while the file is valid at every moment, but never twice the same.
        for version in range(150):
            self.write("rules.yaml", hourly(1) + f"# {version}\n")
            server.call("/v1/acquire/slot?wait=10ms")
        self.assertEqual(server.metric("reloads_total"), 0)
        server.await_metric("reloads_total", 1)

    def test_a_kubernetes_symlink_swap_is_noticed(self):
        def publish(version, count):
            (self.folder / version).mkdir()
            self.write(f"{version}/rules.yaml", hourly(count))
            (self.folder / "..data_tmp").symlink_to(version)
            (self.folder / "..data_tmp").replace(self.folder / "..data")

        publish("v1", 10)
        self.rules.unlink()
        self.rules.symlink_to("..data/rules.yaml")
        server = self.serve()
        self.admitted(server, 10)
        publish("v2", 13)
        server.await_metric("reloads_total", 1)
        self.assertEqual(self.admitted(server, 1), 1)
        server.stop()
        self.assertEqual(self.admitted(self.serve(), 10), 2)

    def test_new_caps_need_a_restart(self):
        server = self.serve()
        self.write("rules.yaml", RULES + "memory: {max_keys: 5000}\n")
        self.assertTrue(server.logged('"memory" takes effect only after a restart'))
