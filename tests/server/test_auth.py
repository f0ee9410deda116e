"""/v1/auth, asked as a proxy asks it."""
import contextlib
import subprocess

from harness import WEIR, Client, ServerTest, request

RULES = """
policies:
  once: {limits: {client: {token_bucket: 1/h, per: ip}}, block: {ip: "2001:db8:b::7"}, exempt: {ip: "::1"}}
  sale: {limits: {buyer: {token_bucket: 2/h, per: [user, item]}}, exempt: {ip: 10.9.0.0/16}}
  quick: {limits: {all: {token_bucket: 20/s, burst: 1}}}
  slot: {limits: {db: {concurrency: 1}}}
routes:
  - {path: /login, policy: once}
  - {path: /sale/**, policy: sale, attrs: {user: header.x-user-id, item: query.item}, upstream: "http://app"}
  - {path: /dear, policy: sale, attrs: {user: cookie.session, item: method}, cost: 2}
  - {path: /patient, policy: quick, wait: 20s}
  - {path: /export, policy: slot}
  - {path: /hosted, host: "*.example.com", policy: once}
"""


def question(uri, *headers, client="192.0.2.1", query=""):
    forwarded = {"Uri": uri, "For": client, "Method": "GET"}
    lines = [f"X-Forwarded-{name}: {value}" for name, value in forwarded.items() if value]
    return request("/v1/auth" + query, method="GET", headers=[*headers, *lines])


class ForwardAuth(ServerTest):
    def start(self, more="", *flags):
        self.server = self.serve(*flags, rules=RULES + more)

    def ask(self, *args, **kwargs):
        with contextlib.closing(Client(self.server.port())) as client:
            return client.send(question(*args, **kwargs)).reply()

    def assert_says(self, reply, status, text):
        self.assertEqual((reply.status, reply.headers["Content-Type"]), (status, "text/plain; charset=utf-8"))
        self.assertIn(text, reply.body.decode())

    def statuses(self, *clients, headers=()):
        return [self.ask("/login", *headers, client=client).status for client in clients]

    def test_answers(self):
        self.start()
        allowed, refused = self.ask("/login"), self.ask("/login")
        self.assertEqual((allowed.status, allowed.body, allowed.headers["RateLimit"]),
                         (200, b"", '"client";r=0;t=3600'))
        self.assert_says(refused, 429, f"Too many requests. Try again in {refused.headers['Retry-After']} seconds.")
        for_nginx = self.ask("/login", query="?deny=403")
        self.assertEqual((for_nginx.status, for_nginx.headers["X-Weir-Status"]), (403, "429"))
        self.assertGreater(int(for_nginx.headers["Retry-After"]), 3000)
        self.assertEqual(self.ask("/login", query="?deny=200&cost=0&%zz&ip=1&ip=2").status, 429)
        unrouted = self.ask("/elsewhere", client=None)
        self.assertEqual((unrouted.status, unrouted.headers["RateLimit"]), (200, None))

    def test_attributes(self):
        self.start()
        self.assert_says(self.ask("/sale/x?item=1"), 403, 'the header "x-user-id" is missing')
        self.assert_says(self.ask("/sale?item=", "X-User-Id: a"), 403, 'the query parameter "item" is missing')
        self.assert_says(self.ask("/sale?item=1&item=2", "X-User-Id: a"), 403, "given twice")
        self.assert_says(self.ask("/sale?item=1", "X-User-Id: " + "a" * 5000), 403, "too long")
        self.assertEqual(self.ask("/sale", client="10.9.0.1").status, 200)
        asked = [self.ask(f"/sale?item={item}&x=1&x=%", "x-user-id: a").status for item in ("1", "%31", "1", "2")]
        self.assertEqual(asked, [200, 200, 429, 200])
        self.assertEqual(self.server.call("/v1/peek/sale?user=a&item=1").status, 429)
        cookies = [f"Cookie: filler={'x' * 20000}"] * 2 + ["Cookie: a=b; session=s"]
        self.assertEqual([self.ask("/dear", *cookies).status for _ in range(2)], [200, 429])
        self.assertEqual(self.ask("/dear", *cookies, *cookies).status, 413)

    def test_a_route_may_wait(self):
        self.start()
        client = self.server.connect().send(question("/patient") * 3 + question("/sale"))
        self.assertEqual([client.reply().status for _ in range(4)], [200, 200, 200, 403])

    def test_by_default_a_proxy_on_loopback_names_the_last_address(self):
        self.start()
        self.assertEqual(self.statuses("192.0.2.1", "::ffff:192.0.2.1", "192.0.2.1:1000", "10.0.0.1, 192.0.2.1"),
                         [200, 429, 429, 429])
        self.assertEqual(self.statuses("192.0.2.1", headers=["X-Forwarded-For: 10.0.0.2"]), [429])
        self.assertEqual(self.statuses("10.0.0.3, 127.0.0.1", "10.0.0.4, 127.0.0.1"), [200, 429])
        self.assertEqual(self.statuses("2001:db8::1", "[2001:db8::2]:80", "2001:db8:0:1::1"), [200, 429, 200])
        self.assertEqual(self.statuses("::1", "::1", "2001:db8:b::7", "2001:db8:b::8"), [200, 200, 403, 200])

    def test_trusted_proxies_are_passed_over(self):
        self.start("trusted_proxies: [127.0.0.1, 10.0.0.0/8]")
        self.assertEqual(self.statuses("192.0.2.1, 10.0.0.1", "192.0.2.9, 192.0.2.1, 10.0.0.2", "192.0.2.2"),
                         [200, 429, 200])

    def test_an_untrusted_peer_is_one_client(self):
        self.start("trusted_proxies: [10.0.0.1]")
        self.assertEqual(self.statuses("192.0.2.1", "192.0.2.2", None), [200, 429, 429])
        self.server.logged("error: /v1/auth: 127.0.0.1 is not in trusted_proxies")

    def test_the_token_vouches_for_a_proxy(self):
        self.start("trusted_proxies: []", "--token-file", self.write("token", "secret"))
        theirs = ["Authorization: Bearer theirs", "X-Weir-Token: theirs", "Origin: https://shop.example"]
        refused = self.ask("/login", *theirs)
        self.assertEqual((refused.status, refused.headers["WWW-Authenticate"]), (401, None))
        self.assertEqual(self.statuses("192.0.2.1", "192.0.2.2", "192.0.2.1",
                                       headers=[*theirs, "X-Weir-Token: secret"]), [200, 200, 429])

    def test_a_web_page_cannot_ask(self):
        self.start()
        origin = "Origin: https://other.example"
        self.assert_says(self.ask(None, origin), 403, "web page")
        preflight = self.server.call("/v1/auth", method="OPTIONS", headers=[origin])
        self.assertEqual((preflight.status, preflight.headers["Access-Control-Allow-Origin"]), (403, None))
        client = self.server.connect().send(question("/login", origin))
        self.assertEqual(client.reply().status, 200)
        self.assertEqual(client.call("/v1/reset/once?ip=192.0.2.1", headers=[origin]).status, 403)

    def test_a_wrong_set_up_fails_loudly(self):
        self.start()
        self.assert_says(self.ask(None, query="?deny=403"), 500, "no X-Forwarded-Uri")
        self.server.logged("error: .*no X-Forwarded-Uri")
        for client in (None, "unix:", "192.0.2.1, unknown"):
            self.assert_says(self.ask("/login", client=client), 500, "X-Forwarded-For")
        self.assert_says(self.ask("/hosted"), 500, "no X-Forwarded-Host")
        self.assertEqual([self.ask("/hosted", "X-Forwarded-Host: A.Example.com.:443").status for _ in range(2)],
                         [200, 429])

    def test_a_policy_that_needs_a_release(self):
        self.start()
        self.server.logged(r'warning: \S*rules.yaml:12: forward-auth cannot use the policy "slot"')
        self.assert_says(self.ask("/export"), 500, "needs a release")
        self.assertEqual(self.server.call("/v1/acquire/slot").status, 200)
        checked = subprocess.run([WEIR, "check", self.rules], capture_output=True, text=True, check=True)
        self.assertRegex(checked.stderr, "rules.yaml:12: .*gateway")

    def test_routes_are_reloaded(self):
        self.start()
        client = self.server.connect()
        self.assertEqual(client.send(question("/login")).reply().status, 200)
        self.write("rules.yaml", RULES.replace("/login", "/signin"))
        self.server.await_metric("reloads_total", 1)
        self.assertEqual([client.send(question(uri)).reply().status for uri in ("/login", "/signin")], [200, 429])
