"""Alerts, in the log and at a webhook."""
import http.server
import json
import ssl
import subprocess
import threading

from harness import PATIENCE, RULES, ServerTest, until
from redis_harness import RedisTest

SECRET = "/hooks/T0/hunter2?key=a@b"
BREAKER = "  <!here>: {limits: {a: {concurrency: 5}}, breaker: {min_calls: 1, open_for: 1h}}\n"


class Receiver:
    """Answers with each of `statuses` in turn, and then with 200. None stands for no answer."""

    def __init__(self, case, statuses=(), tls=None):
        self.calls = calls = []
        statuses = list(statuses)
        ended = threading.Event()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                self.json = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                calls.append(self)
                status = statuses.pop(0) if statuses else 200
                if status is None:
                    return ended.wait(4 * PATIENCE)
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for cleanup in server.server_close, server.shutdown, ended.set:
            case.addCleanup(cleanup)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}{SECRET}"

    def messages(self, count):
        until(lambda: len(self.calls) >= count)
        return [call.json for call in self.calls]


def alerts(*settings):
    return f"alerts: {{high_load: off, {', '.join(settings)}}}\n"


def firing(server, kind):
    return f'weir_alerts_firing{{alert="{kind}"}} 1\n'.encode() in server.call(
        "/metrics", method="GET", listener="admin").body


class Alerts(ServerTest):
    def trip(self, server):
        ticket = server.call("/v1/acquire/%3C!here%3E").json["ticket"]
        server.call("/v1/release?outcome=failed&ticket=" + ticket)

    def test_refusals_are_logged_by_default(self):
        server = self.serve()
        self.admitted(server, 25)
        server.logged(r'warning: alert started: policy "hourly" refused \d+ of \d+ .* alert=refusals policy=hourly')
        self.assertTrue(firing(server, "refusals"))

    def test_the_webhook_hears_once_of_the_start_and_once_of_the_end(self):
        receiver = Receiver(self)
        rules = RULES + alerts("webhook: {url: '${HOOK}', token: sesame}", "refusals: {window: 1s, clear_after: 0}")
        server = self.serve("--name", "web-1", rules=rules, env={"HOOK": receiver.url})
        server.call("/v1/batch", [{"policy": "hourly", "attrs": {"user": "a"}}] * 100)
        start, end = receiver.messages(2)
        self.assertEqual([(one["status"], one["alert"], one["policy"]) for one in (start, end)],
                         [("firing", "refusals", "hourly"), ("resolved", "refusals", "hourly")])
        self.assertEqual(start["started_at"], end["started_at"])
        self.assertIn('weir on web-1: alert started: policy "hourly" refused', start["text"])
        call = receiver.calls[0]
        self.assertEqual((call.path, call.headers["Content-Type"], call.headers["Authorization"]),
                         (SECRET, "application/json", "Bearer sesame"))
        self.assertFalse(firing(server, "refusals"))
        server.stop()
        self.assertEqual((server.log.count("alert=refusals"), len(receiver.calls)), (2, 2))

    def test_a_reload_starts_and_ends_them(self):
        receiver = Receiver(self)
        server = self.serve()
        self.write("rules.yaml", RULES + f"alerts: {{webhook: '{receiver.url}', high_load: {{above: 0%, for: 0}}}}")
        self.assertEqual(receiver.messages(1)[0]["alert"], "high_load")
        self.write("rules.yaml", RULES + alerts(f"webhook: '{receiver.url}'", "log: off"))
        self.assertEqual(receiver.messages(2)[1]["status"], "resolved")
        self.assertEqual(server.log.count("alert=high_load"), 1)

    def test_a_failure_is_retried_and_a_rejection_is_not(self):
        receiver = Receiver(self, [503, 404])
        server = self.serve(rules=RULES + BREAKER + alerts(f"webhook: '{receiver.url}'"))
        self.trip(server)
        server.logged('event=webhook_lost cause="it answered 404"')
        first, second = receiver.messages(2)
        self.assertEqual((first, first["policy"]), (second, "<!here>"))
        self.assertIn("&lt;!here&gt;", first["text"])
        self.assertNotIn("hunter2", server.log)

    def test_a_silent_receiver_holds_up_neither_requests_nor_a_stop(self):
        receiver = Receiver(self, [None] * 10)
        server = self.serve(rules=RULES + BREAKER + alerts(f"webhook: '{receiver.url}'"))
        self.trip(server)
        receiver.messages(1)
        self.assertEqual(self.admitted(server, 3), 3)
        server.stop()
        self.assertIn("event=webhook_unsent alerts=1", server.log)

    def test_https_is_verified(self):
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hook "
                       "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
                       cwd=self.folder, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / "cert.pem", self.folder / "key.pem")
        receiver = Receiver(self, tls=tls)
        server = self.serve(rules=RULES + BREAKER + alerts(f"webhook: '{receiver.url}'"))
        self.trip(server)
        server.logged("certificate is not trusted")
        self.assertEqual(receiver.calls, [])
        self.write("rules.yaml", RULES + BREAKER + alerts(f"webhook: {{url: '{receiver.url}', ca_file: cert.pem}}"))
        self.assertEqual(receiver.messages(1)[0]["alert"], "breaker_open")


class StoreDown(RedisTest):
    def test_it_starts_and_ends_with_the_outage(self):
        server = self.serve(rules=RULES + alerts("store_down: {for: 0, clear_after: 0}"))
        self.redis.kill()
        server.logged("alert started: Redis .* alert=store_down")
        self.redis.start()
        server.logged("alert ended after .* alert=store_down")
