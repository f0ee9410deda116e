"""Real nginx and Caddy on the files in examples/, with only their addresses changed."""
import contextlib
import http.client
import http.server
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

from harness import PATIENCE, ServerTest, until
from redis_harness import RedisTest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

NGINX_MAIN = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
    include nginx.conf;
}
"""


class Application(http.server.BaseHTTPRequestHandler):
    """Answers with the request's headers and body."""

    def do_GET(self):
        body = bytes(self.headers) + self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class BehindProxy:
    def setUp(self):
        super().setUp()
        self.weir = self.serve(*self.weir_flags(), rules=(EXAMPLES / "routes.yaml").read_text())
        application = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Application))
        threading.Thread(target=application.serve_forever, args=(0.01,)).start()
        self.addCleanup(application.shutdown)

        # Bound and not listening, this keeps the port from others and lets the proxy have it.
        holder = self.enterContext(socket.socket())
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.port = holder.getsockname()[1]
        self.write(self.example, self.on_loopback((EXAMPLES / self.example).read_text())
                   .replace(":7420", f":{self.weir.port()}").replace(":9000", f":{application.server_port}"))
        self.start_proxy()

    def weir_flags(self):
        return []

    def start_proxy(self):
        log = self.folder / "proxy.log"
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "WEIR_TOKEN": "secret"}
        with log.open("w") as output:
            proxy = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *self.command()], cwd=self.folder, env=env,
                                     stdout=output, stderr=output)
        self.addCleanup(proxy.wait)
        self.addCleanup(proxy.kill)

        def answers():
            self.assertIsNone(proxy.poll(), log.read_text())
            with contextlib.suppress(ConnectionError):
                return self.visit("GET", "/").status == 200
        until(answers)

    def visit(self, method, target, headers=None, body=None, source="127.0.0.1"):
        client = http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE, (source, 0))
        with contextlib.closing(client):
            client.request(method, target, body, headers or {})
            reply = client.getresponse()
            reply.body = reply.read()
            return reply

    def test_limits_each_client(self):
        self.check_a_client_cannot_slip_past()
        self.check_the_application_gets_the_request()

    def check_a_client_cannot_slip_past(self):
        for target in ("/login", "/login/", "//login", "/%6cogin", "/a/../login"):
            self.assertEqual(self.visit("POST", target, body="password", source="127.0.0.2").status, 200)
        forged = {"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Uri": "/", "X-Forwarded-Method": "GET",
                  "X-Weir-Token": "mine", "Authorization": "Bearer mine", "Origin": "https://shop.example"}
        for target in ("/login", "/login?deny=200", "/login;x.png", "/LOGIN", "/a%2f..%2flogin", "http://a/login"):
            refused = self.visit("POST", target, forged, source="127.0.0.2")
            self.assertEqual(refused.status, 429, target)
        self.assertTrue(refused.body.startswith(b"Too many requests."), refused.body)
        self.assertIn(int(refused.headers["Retry-After"]), range(1, 61))
        self.assertEqual(refused.headers["RateLimit-Policy"], '"client";q=5;w=60')
        self.assertEqual(self.visit("GET", "/login", source="127.0.0.2").status, 200)
        self.assertEqual(self.visit("POST", "/login", forged, source="127.0.0.3").status, 200)

    def check_the_application_gets_the_request(self):
        self.assertEqual([self.visit("GET", path).status for path in ("/api/orders", "/api/health")], [403, 200])
        headers = {"X-Api-Key": "k", "Authorization": "Bearer mine", "Cookie": "a=" + "x" * 7000}
        allowed = self.visit("POST", "/api/orders?a=1&a=2&b=%", headers, "y" * 100_000)
        self.assertEqual((allowed.status, allowed.body.count(b"y" * 100_000)), (200, 1))
        self.assertIn(b"Bearer mine", allowed.body)
        self.assertNotIn(b"secret", allowed.body)
        return allowed


class Nginx(BehindProxy, ServerTest):
    example = "nginx.conf"

    def on_loopback(self, text):
        return text.replace("listen 8080", f"listen 127.0.0.1:{self.port}")

    def command(self):
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        return [program, "-p", self.folder, "-e", "stderr", "-c", self.write("main.conf", NGINX_MAIN)]

    def check_the_application_gets_the_request(self):
        self.assertRegex(super().check_the_application_gets_the_request().headers["RateLimit"], '^"client";r=')


class NginxOnRedis(Nginx, RedisTest):
    pass


class Caddy(BehindProxy, ServerTest):
    example = "Caddyfile"

    def weir_flags(self):
        return ["--token-file", self.write("token", "secret")]

    def on_loopback(self, text):
        return text.replace(":8080 {", f":{self.port} {{\n\tbind 127.0.0.1")

    def command(self):
        return ["caddy", "run", "--config", self.example]
