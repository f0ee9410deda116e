"""Usage across restarts, crashes and disks that fail."""
import os
import resource
import socket
import unittest

from harness import ServerTest, until


class State(ServerTest):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "usage"
        self.flags = "--state", self.file, "--save-every", "20ms"

    def saved_with_4_used(self):
        server = self.serve(*self.flags)
        self.admitted(server, 4)
        server.stop()
        return self.file.read_bytes()

    def test_usage_and_tickets_survive_a_restart_by_default(self):
        server = self.serve()
        self.admitted(server, 4)
        ticket = server.call("/v1/acquire/slot").json["ticket"]
        server.stop()
        [file] = self.folder.glob("state/weir/rules-*.state")
        self.assertEqual(file.stat().st_mode & 0o777, 0o600)

        self.rules = "./rules.yaml"
        server = self.serve()
        self.assertEqual(self.admitted(server, 10), 6)
        self.assertEqual(server.call("/v1/acquire/slot").status, 429)
        self.assertEqual(server.call(f"/v1/release?ticket={ticket}").json, {"ok": True})

    def test_the_default_folder_is_under_home(self):
        self.assertIn(f"{self.folder}/.local/state/weir/", self.serve(env={"XDG_STATE_HOME": ""}).log)

    def test_usage_follows_the_rules_to_a_new_address_but_is_not_taken_from_a_running_server(self):
        server = self.serve("--save-every", "20ms")
        self.admitted(server, 4)
        until(lambda: list(self.folder.glob("state/weir/*.state")))
        self.assertNotIn("copied", self.serve("--http", "127.0.0.2:0").log)
        server.stop()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.assertEqual(self.admitted(self.serve("--http", str(port)), 10), 6)

    def test_the_rules_are_not_taken_for_a_damaged_state_file(self):
        self.assert_will_not_start(["--state", "rules.yaml"], 64, "own inputs")
        self.assert_will_not_start([], 64, "it is empty", env={"WEIR_STATE": ""})

    def test_state_none_keeps_nothing(self):
        for _ in range(2):
            server = self.serve("--state", "none")
            self.assertEqual(self.admitted(server, 11), 10)
            server.stop()
        self.assertFalse((self.folder / "state").exists() or (self.folder / "none").exists())

    def test_a_crash_keeps_what_was_saved(self):
        self.saved_with_4_used()
        server = self.serve(*self.flags)
        self.admitted(server, 2)
        for _ in range(2):  # the first save to end may have begun earlier
            before = self.file.read_bytes()
            server.call("/v1/acquire/plenty")
            until(lambda: self.file.read_bytes() != before)
        server.crash()
        self.assertEqual(self.admitted(self.serve(*self.flags), 10), 4)

    def test_nothing_is_written_when_nothing_changed(self):
        snapshot = self.saved_with_4_used()
        server = self.serve(*self.flags)
        server.call("/v1/peek/hourly?user=a")
        server.call("/v1/acquire/hourly?user=a&cost=7")
        server.stop()
        self.assertEqual(self.file.read_bytes(), snapshot)

    def test_two_servers_never_share_a_file(self):
        self.serve()
        self.assert_will_not_start([], 69, "in use by another")
        (self.folder / "link").symlink_to("usage")
        self.serve(*self.flags)
        self.assert_will_not_start(["--state", "link"], 69, "in use by another")

    def test_other_rules_or_another_address_have_their_own_file(self):
        self.serve()
        self.serve("--http", "127.0.0.2:0")
        (self.folder / "other").mkdir()
        self.rules = self.write("other/rules.yaml", self.rules.read_text())
        self.serve()
        self.assertEqual(len(list(self.folder.glob("state/weir/*.lock"))), 3)

    def test_damaged_files_are_set_aside_and_all_kept(self):
        snapshot = self.saved_with_4_used()
        damaged = [snapshot[:-1], snapshot[:-20] + bytes([snapshot[-20] ^ 1]) + snapshot[-19:], b"", b"junk" * 99]
        for content in damaged:
            self.file.write_bytes(content)
            server = self.serve(*self.flags)
            self.assertRegex(server.log, "error: .*damaged.*set aside")
            self.assertEqual(self.admitted(server, 11), 10)
            server.stop()
        self.assertCountEqual([file.read_bytes() for file in self.folder.glob("usage.damaged*")], damaged)

    def test_a_file_that_cannot_be_used_stops_the_start(self):
        self.assert_will_not_start(["--state", self.folder], 74, "not a regular file")
        self.assert_will_not_start(["--state", self.rules / "usage"], 74, "--state")

    def test_a_later_versions_file_stops_the_start_and_is_left_alone(self):
        format_999 = b"weirsnap" + bytes.fromhex("04000000e7030000133a6a9f4f04a016")
        self.file.write_bytes(format_999)
        self.assert_will_not_start(self.flags, 74, "format 999")
        self.assertEqual(self.file.read_bytes(), format_999)

    @unittest.skipIf(os.geteuid() == 0, "root can read any file")
    def test_an_unreadable_file_stops_the_start_and_is_left_alone(self):
        self.file.touch(mode=0)
        self.assert_will_not_start(self.flags, 74, "Permission denied")
        self.assertEqual(self.file.stat().st_mode & 0o777, 0)

    def fill_the_disk(self, server):
        """A cap on file size fails writes as a full disk does. The log stays under it."""
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))
        server.call("/v1/batch", [{"policy": "hourly", "attrs": {"user": i}} for i in range(10000)])
        self.admitted(server, 2)

    def test_a_failed_save_is_retried_though_nothing_changes(self):
        server = self.serve(*self.flags)
        self.fill_the_disk(server)
        failures = server.metric("save_failures_total")
        until(lambda: server.metric("save_failures_total") > failures + 2)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        server.logged("saved again")
        server.crash()
        self.assertEqual(self.admitted(self.serve(*self.flags), 10), 8)

    def test_a_failed_save_at_stop_keeps_the_old_file_and_fails(self):
        snapshot = self.saved_with_4_used()
        server = self.serve("--state", self.file, "--save-every", "1h")
        self.fill_the_disk(server)
        server.expected_exit = 74
        server.stop()
        self.assertIn("File too large", server.log)
        self.assertEqual(self.file.read_bytes(), snapshot)
        self.assertCountEqual([file.name for file in self.folder.glob("usage*")], ["usage", "usage.lock"])
