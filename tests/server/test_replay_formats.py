"""What `weir replay` reads."""
import collections
import gzip
import json
import os
import pty
import subprocess

from harness import PATIENCE, WEIR
from replay_harness import PER_IP, START, ReplayTest, log_line, log_of, stamp, visits

VISITS = visits()
ISO = "%FT%TZ"


def table(header="time,ip", row="{iso},{ip}", end="\n"):
    rows = [row.format(iso=stamp(second, ISO), at=START + second, ip=ip) for second, ip in VISITS]
    return end.join([header, *rows, ""])


def json_lines(fields):
    return "".join(json.dumps(fields(second, ip)) + "\n" for second, ip in VISITS)


class Formats(ReplayTest):
    def test_every_spelling_of_the_same_traffic_gives_the_same_summary(self):
        log = log_of(VISITS)
        expected = self.summary(log)
        windows = collections.Counter((second // 60, ip) for second, ip in VISITS)
        self.assertEqual(expected["allowed"], sum(min(count, 3) for count in windows.values()))
        self.assertEqual(expected["requests"], len(VISITS))

        spellings = {
            "common": "".join(log_line(*visit, tail="") for visit in VISITS),
            "vhost": "".join(log_line(*visit, head="example.com:443 {} - ann") for visit in VISITS),
            "syslog": "".join(log_line(*visit, head="Jan  1 00:00:00 web nginx[7]: {} - -") for visit in VISITS),
            "user with spaces": "".join(log_line(*visit, head="{} - Ann B Lee") for visit in VISITS),
            "CR": log.replace("\n", "\r"),
            "gzip members": gzip.compress(log[:999].encode()) + gzip.compress(log[999:].encode()) + bytes(9),
            "CSV": table(),
            "TSV": table("ip\tTimestamp\t\t", "{ip}\t{at}000\t\t"),
            "Excel": "\ufeffsep=;\r\nReport;\r\n\r\n" + table("AT ; IP", "{at},0 ; {ip}", "\r\n") + ";;\r\n",
            "UTF-16": table(end="\r\n").encode("utf-16"),
            "packed UTF-16": gzip.compress(("\ufeff" + table()).encode("utf-16-be")),
            "quotes": table('"note","time","Client IP"', '"a,\n""b""","{iso}","{ip}"'),
            "date column": "date,time,ip\n" + "".join(f"{stamp(at, '%F,%T')},{ip}\n" for at, ip in VISITS),
            "events": json_lines(lambda second, ip: {"at": START + second, "attrs": {"ip": ip}}),
            "flat events": json_lines(lambda second, ip: {"at": START + second, "ip": ip}),
            "nginx JSON": json_lines(lambda second, ip: {"time_local": stamp(second), "remote_addr": ip}),
            "Caddy": json_lines(lambda second, ip: {
                "level": "info", "ts": START + second + 0.0, "request": {"tls": {"a": [{}, 1]}, "remote_ip": ip}}),
        }
        for name, recording in spellings.items():
            with self.subTest(name):
                self.assertEqual(self.summary(recording), expected)

    def test_the_fields_of_a_log_are_attributes_in_the_servers_normal_form(self):
        log = log_line(0, "::ffff:192.0.2.1", r"get /a/../%6cogin/?q=\"x HTTP/1.1", r' "/r" "a \"b\" \x22c',
                       "Example.COM:443 {} - ann")
        expected = {"ip": "192.0.2.1", "method": "GET", "path": "/login", "host": "example.com", "user": "ann",
                    "status": "200", "referer": "/r", "user_agent": 'a "b" "c'}
        self.assertEqual(self.keys(log, f"[{', '.join(expected)}]"), {", ".join(expected.values()): 1})
        self.assertEqual(self.keys(log_of([(0, "2001:db8::1"), (0, "2001:db8::2"), (0, "a.example")]), "ip"),
                         {"2001:db8::": 2, "a.example": 1})

    def test_forwarded_for_counts_only_from_a_trusted_proxy(self):
        tail = ' "-" "curl/8" "203.0.113.9, 198.51.100.7, 10.0.0.2"'
        log = log_line(0, "10.0.0.1", tail=tail) + log_line(0, "192.0.2.1", tail=tail) + log_line(
            0, "10.0.0.1", tail=' "-" "curl/8" "-"') + log_line(0, "198.51.100.7, 10.0.0.1")
        self.assertEqual(self.keys(log, "ip", more="trusted_proxies: [10.0.0.0/8]"),
                         {"198.51.100.7": 2, "192.0.2.1": 1, "10.0.0.1": 1})
        self.assertEqual(self.keys(log, "ip"), {"10.0.0.1": 3, "192.0.2.1": 1})
        self.assertIn("no proxy is in trusted_proxies", self.replay(log))
        self.assertIn("no proxy is in trusted_proxies", self.replay(log_line(0, tail=' "-" "probe" "-"') + log))

    def test_a_table_may_give_policy_and_cost(self):
        rules = "policies: {a: {limits: {x: {token_bucket: 5/h}}}, b: {limits: {x: {token_bucket: 9/h}}}}"
        rows = "at,policy,cost,id\n1,a,4,7\n2,b,4.0E+00,7\n3,a,,7\n4,a,1.5,7\n"
        answers = self.replay(rows, "--decisions", rules=rules)
        self.assertEqual([json.loads(line).get("remaining") for line in answers.splitlines()], [1, 5, 0, None])
        self.replay("at\n1\n", rules=rules, exit_code=64)
        self.assertIn("--policy", self.said)

    def test_unreadable_lines_are_counted_and_named(self):
        good = log_line(400)
        log = "junk\n" + good + good[:52] + "\n" + good.replace("Jan", "Jux") + log_line(0) + "\n" + good[:-5]
        summary = self.summary(log)
        self.assertEqual((summary["requests"], summary["skipped"], summary["late"]), (2, 4, 1))
        for cause in "1: it is not", "3: it is cut off", "4: the time", "5: late":
            self.assertIn("stdin:" + cause, self.said)

        summary = self.summary('time,ip\n1,"a\nb"\n2,"stray\n3,c\n4,d,e\n5,\n6,"f"\n')
        self.assertEqual((summary["requests"], summary["skipped"]), (3, 3))
        for cause in "4: a quote", "6: it has 3 fields", '7: attribute "ip" is missing':
            self.assertIn("stdin:" + cause, self.said)

    def test_lines_far_ahead_of_their_neighbours_are_skipped_and_make_no_others_late(self):
        lines = log_of(VISITS).splitlines(keepends=True)
        expected = self.summary("".join(lines))
        for place, strays in (0, [86400]), (150, [1000]), (150, [10 ** 8] * 40), (270, [5000, 10 ** 8, 90000]):
            with self.subTest(place=place, strays=strays):
                summary = self.summary("".join([*lines[:place], *map(log_line, strays), *lines[place:]]))
                self.assertEqual(summary, expected | {"skipped": len(strays)})
                self.assertIn(f"stdin:{place + 1}: its time is more than 5 minutes ahead", self.said)

    def test_a_log_with_the_newest_line_first_is_to_be_sorted(self):
        self.summary("".join(map(log_line, range(60_000, 0, -60))))
        self.assertRegex(self.said, "stdin:1: .*sort the file by time")

    def test_a_gap_in_the_traffic_is_no_stray(self):
        for seconds, late in [(range(0, 300_000, 1000), 0), ([0, 1000, *[1] * 19], 19),
                              ([0, 1000, *[1] * 40, *range(1000, 1100)], 40), ([5000, 10_000, *[0] * 50], 50)]:
            with self.subTest(seconds=seconds):
                summary = self.summary("".join(map(log_line, [seconds[0]] * 101 + list(seconds))))
                self.assertEqual((summary["skipped"], summary["late"]), (late, late))

    def test_what_cannot_serve_at_all_is_an_error_that_names_the_cause(self):
        cases = {"when,ip\n1,a\n": '"time", "timestamp" or "at"', "time,user\n1,a\n": '"ip" is missing',
                 "time,ip,ip\n1,a,b\n": "two columns", "time,ip\n01/02/2027 10:00,a\n": "--date-order",
                 '[{"at": 1}]': "JSON array", "x\n" * 2000: "none of the first 1000 lines"}
        for recording, cause in cases.items():
            self.replay(recording, exit_code=65)
            self.assertIn(cause, self.said)

    def test_options_settle_what_a_time_leaves_open(self):
        summary = self.summary("time,ip\n02/01/2027 09:00,a\n", "--date-order", "dmy", "--timezone", "Asia/Tokyo")
        self.assertEqual(summary["from"], START + 86400)

    def test_a_damaged_gzip_file_gives_what_it_has_and_fails(self):
        packed = gzip.compress(log_of(VISITS).encode())
        summary = self.summary(packed[:len(packed) // 2], exit_code=65)
        self.assertTrue(0 < summary["requests"] < len(VISITS))
        self.assertEqual((summary["incomplete"], summary["skipped"]), (True, 0))
        self.assertIn(f"truncated, so nothing from line {summary['requests'] + 1} on", self.said)
        for damaged in packed + b"more text", packed[:-8] + bytes(8), packed[:5]:
            self.replay(damaged, exit_code=65)
            self.assertIn("the gzip file is", self.said)

    def test_a_terminal_gets_a_progress_bar_that_is_then_erased(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = [WEIR, "replay", self.write("rules.yaml", PER_IP), self.write("log", log_of(VISITS))]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=terminal, timeout=PATIENCE,
                       check=True)
        os.write(terminal, b"end")
        os.close(terminal)
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
        self.assertRegex(shown, rb"^\r\[#{30}\] 100%.*\r\x1b\[Kend$")
