"""Each stated limit of size, count or nesting, from just inside and from just outside."""
import json
import os
import select
import subprocess

import hpack
from admin_harness import Admin
from envoy_harness import (CONTINUATION, END_HEADERS, HEADERS, RST_STREAM, EnvoyTest, Status, Wire, frame,
                           header_block, query)
from gateway_harness import GatewayTest, get, response
from harness import PATIENCE, RULES, WEIR, ServerTest, request

KiB, MiB, TERA, YEAR = 2**10, 2**20, 10**12, 366 * 86_400_000


def padded(make, size):
    """What `make` gives for the padding that brings it to `size`."""
    return make("x" * (size - len(make(""))))


def numbered(template, count, between=", "):
    return between.join(template.replace("#", str(number)) for number in range(count))


class Table:
    def assert_edges(self, attempt, rows):
        """A row has the last size that is taken, a function from a size to an input, and a part of the refusal of
        the next size. `attempt` gives the refusal of an input, or nothing."""
        for number, (edge, make, cause) in enumerate(rows):
            with self.subTest(number=number, edge=edge, cause=cause):
                self.assertIn(cause, attempt(make(edge + 1)) or "it was taken")
                self.assertIsNone(attempt(make(edge)))

    def run_weir(self, *arguments):
        return subprocess.run([WEIR, *map(str, arguments)], cwd=self.folder, capture_output=True, text=True,
                              timeout=4 * PATIENCE)


def refusal_in(reply):
    return None if reply.status in (200, 429) else f"{reply.status} {reply.body.decode()}"


class Api(Table, ServerTest):
    def test_http(self):
        limits = numbered("l#: {token_bucket: 1/s}", 32)
        server = self.serve(rules=f"{RULES}  wide: {{limits: {{{limits}}}}}\nroutes: [{{policy: plenty}}]")
        peek = "/v1/peek/plenty"

        def auth(pad):
            return request("/v1/auth", method="GET", headers=["X-Forwarded-Uri: /", f"A: {pad}"])
        self.assert_edges(lambda data: refusal_in(server.connect().send(data).reply()), [
            (32 * KiB, lambda n: padded(lambda pad: request(peek, headers=[f"A: {pad}"]), n), "413"),
            (64 * KiB, lambda n: padded(auth, n), "413"),
            (MiB, lambda n: request(peek, b" " * n), "413"),
            (10_000, lambda n: request("/v1/batch", [{"policy": "plenty"}] * n), "413"),
            (64, lambda n: request(f"{peek}?{numbered('a#=1', n, '&')}"), "413"),
            (64, lambda n: request(peek, {"attrs": {f"a{i}": 1 for i in range(n)}}), "413"),
            (32, lambda n: request(f"/v1/peek/wide?{numbered('costs.l#=1', n, '&')}"), "413"),
            (128, lambda n: request(f"{peek}?{'a' * n}=1"), "413"),
            (4096, lambda n: request(f"/v1/peek/hourly?user={'a' * n}"), "413"),
            (4096, lambda n: request(f"/v1/acquire/plenty?id={'a' * n}"), "413"),
            (TERA, lambda n: request(f"{peek}?cost={n}"), "400"),
            (YEAR, lambda n: request(f"/v1/acquire/plenty?wait={n}ms"), "400"),
            (YEAR, lambda n: request(f"/v1/acquire/plenty?hold={n}ms"), "400"),
            (YEAR, lambda n: request(f"/v1/pause/hourly?user=b&for={n}ms"), "400"),
        ])

    def test_admin(self):
        admin = Admin(self.serve())
        version = admin.get("rules")["version"]
        self.assert_edges(refusal_in, [
            (100, lambda n: admin.call("traffic", policy=["hourly"] * n), "413"),
            (900, lambda n: admin.call("traffic", seconds=n), "400"),
            (MiB, lambda n: admin.call("rules/check", padded(f"{RULES}#".__add__, n), version=version), "413"),
        ])

    def test_connections_to_admin(self):
        server = self.serve("--max-connections", "1")
        statuses = [server.connect("admin").call("/healthz", method="GET").status for _ in range(257)]
        self.assertEqual(statuses, [200] * 256 + [503])

    def test_the_redis_protocol(self):
        server = self.serve("--resp", "0", "--token-file", self.write("token", "s"))

        def command(*words):
            return f"*{len(words)}\r\n" + "".join(f"${len(str(word))}\r\n{word}\r\n" for word in words)

        def attempt(text):
            replies = server.connect("resp").send(f"{text}QUIT\r\n".encode()).stream.read().decode()
            errors = [line for line in replies.split("\r\n") if line.startswith(("-ERR", "-Cell"))]
            return errors[0] if errors else None if replies.endswith("+OK\r\n") else "closed"

        def sized(size, *words):
            """The padding's length has as many digits as the size, or one less."""
            return next(text for text in (command(*words, "x" * (size - less)) for less in range(60))
                        if len(text) == size)
        auth = command("AUTH", "s")
        self.assert_edges(attempt, [
            (1024, lambda n: auth + command("DEL", *range(n - 1)), "1024 words"),
            (MiB, lambda n: auth + sized(n, "ECHO"), "1048576 bytes"),
            (10, lambda n: command("DEL", *range(n - 1)), "before AUTH"),
            (16 * KiB, lambda n: sized(n, "ECHO"), "before AUTH"),
            (31, lambda n: "PING\r\n" * n, "closed"),
            (10_000, lambda n: auth + "MULTI\r\n" + "PING\r\n" * n + "EXEC\r\n", "10000"),
            (20, lambda n: auth + "MULTI\r\n" + command("ECHO", "x" * 100_000) * n + "EXEC\r\n", "ERR"),
            (256, lambda n: auth + command("CLIENT", "SETNAME", "x" * n), "256"),
            (4096, lambda n: auth + command("CL.THROTTLE", "k" * n, 1, 1, 1), "4096"),
            (TERA - 1, lambda n: auth + command("CL.THROTTLE", "a", n, TERA, 1000), "10^12"),
            (TERA, lambda n: auth + command("CL.THROTTLE", "b", 1, n, 10_000), "10^12"),
            (TERA, lambda n: auth + command("CL.THROTTLE", "c", 1, 1, 1, n), "10^12"),
            (YEAR // 1000, lambda n: auth + command("CL.THROTTLE", "d", 1, 1, n), "366 days"),
            (9, lambda n: auth + command("CL.THROTTLE", "e", n, 1, YEAR // 1000), "10 years"),
        ])

    def test_different_throttles(self):
        client = self.serve("--resp", "0").connect("resp")
        for start in range(1, 100_000, 1000):
            client.send("".join(f"CL.THROTTLE k {n} 1 1 0\r\n" for n in range(start, start + 1000)).encode())
            client.send(b"PING\r\n")
            self.assertNotIn(b"\n-", b"\n" + b"".join(iter(client.stream.readline, b"+PONG\r\n")))
        self.assertIn(b"100000", client.send(b"CL.THROTTLE k 1 2 1\r\n").stream.readline())
        self.assertEqual(client.send(b"CL.THROTTLE k 1 1 1\r\n").stream.readline(), b"*5\r\n")

    def test_the_shell(self):
        url = f"http://127.0.0.1:{self.serve().port()}"

        def attempt(attributes):
            return self.run_weir("acquire", "--server", url, "plenty", *attributes).stderr or None
        self.assert_edges(attempt, [
            (7, lambda n: [f"a{i}={'x' * 4096}" for i in range(n)], "30"),
            (YEAR, lambda n: ["--wait", f"{n}ms"], "366 days"),
        ])


class Envoy(Table, EnvoyTest):
    def test_a_call(self):
        stub = self.start()

        def attempt(message):
            error = stub.call.future(message, timeout=PATIENCE).exception()
            return error and error.code() == Status.RESOURCE_EXHAUSTED and error.details() or error

        def sized(size):
            return next(message for message in (query("b=" + "x" * (size - less)) for less in range(30))
                        if message.ByteSize() == size)
        self.assert_edges(attempt, [
            (256 * KiB, sized, "262144 bytes"),
            (256, lambda n: query(*["free=1"] * n), "256 descriptors"),
            (32, lambda n: query(*[f"b={i}" for i in range(n)]), "32"),
            (64, lambda n: query(numbered("k#=v", n, ",")), "64 entries"),
        ])
        self.assert_edges(lambda body: refusal_in(self.server.call("/json", body)), [
            (256 * KiB, lambda n: b'{"domain":"d","descriptors":[{"entries":[{"key":"b"}]}]}'.ljust(n), "413")])

    def test_a_connection(self):
        self.start()

        def attempt(frames):
            wire = Wire(self.server, frames)
            wire.sync(), wire.sync()  # the answer to a ping overtakes other frames
            return next(("reset" for each in wire.seen if each.type == RST_STREAM), None)

        def opening(stream, **headers):
            block = header_block(**headers)
            pieces = [block[start:start + 16_000] for start in range(0, len(block), 16_000)]
            return b"".join(frame(CONTINUATION if number else HEADERS, END_HEADERS * (number == len(pieces) - 1),
                                  stream, piece) for number, piece in enumerate(pieces))
        usual = sum(len(name) + len(value) + 32 for name, value in hpack.Decoder().decode(header_block(a="")))
        self.assert_edges(attempt, [
            (32 * KiB, lambda n: opening(1, a="x" * (n - usual)), "reset"),
            (1024, lambda n: b"".join(opening(2 * call + 1) for call in range(n)), "reset"),
        ])


class Gateway(Table, GatewayTest):
    def test_heads(self):
        self.start("policy: none")

        def attempt(messages):
            client = self.send(messages[0])
            if select.select([client.socket, self.upstream.listener], [], [], PATIENCE)[0] != [client.socket]:
                call = self.upstream.accept()
                while call.stream.readline().strip():
                    pass
                call.send(messages[1])
            return client.stream.readline().decode().replace("HTTP/1.1 200 OK\r\n", "") or None

        def answer(*headers):
            return response(b"", "200 OK", "Connection: close", *headers)
        self.assert_edges(attempt, [
            (64 * KiB, lambda n: (padded(lambda pad: get("/", f"A: {pad}"), n), answer()), "431"),
            (64 * KiB, lambda n: (get(), padded(lambda pad: answer(f"A: {pad}"), n)), "502"),
            (1000, lambda n: (get("/", *["A: b"] * (n - 1)), answer()), "431"),
            (1000, lambda n: (get(), answer(*["A: b"] * (n - 2))), "502"),
            (32, lambda n: (get("/", f"Connection: {numbered('a#', n)}"), answer()), "431"),
        ])


class Files(Table, ServerTest):
    def check(self, text, *flags):
        result = self.run_weir("check", *flags, self.write("checked.yaml", text))
        self.assertEqual(result.returncode, 78 if result.stderr.count(": ") > result.stderr.count("warning") else 0)
        return result.stderr if result.returncode else None

    def test_rules(self):
        def policy(limits, more="", top=""):
            return f"policies: {{p: {{limits: {{{limits}}}, {more}}}}}\n{top}\n"

        def limit(keys):
            return policy(f"a: {{{keys}}}")

        def top(text):
            return policy("a: {token_bucket: 1/s}", top=text)

        def schedule(size):
            return limit(f"token_bucket: 1/s, during: '{'Mon'.ljust(size - 11)}09:00-10:00'")
        self.assert_edges(self.check, [
            (16 * MiB, lambda n: padded(top("").__add__, n).replace("\nx", "\n#", 1), "16 MiB"),
            (31, lambda n: top(f"x-deep: {'[' * n}0{']' * n}"), "32"),
            (32, lambda n: policy(numbered("l#: {token_bucket: 1/s}", n)), "32"),
            (31, lambda n: policy(numbered("l#: {token_bucket: 1/s}", n), "breaker: {failure_rate: 50%}"), "31"),
            (128, lambda n: policy(f"{'a' * n}: {{token_bucket: 1/s}}"), "128"),
            (128, lambda n: limit(f"token_bucket: 1/s, per: {'a' * n}"), "128"),
            (1000, schedule, "1,000"),
            (TERA, lambda n: limit(f"token_bucket: {n}/s"), "10^12"),
            (TERA, lambda n: limit(f"token_bucket: {TERA}/s, burst: {n}"), "10^12"),
            (TERA, lambda n: limit(f"concurrency: {n}"), "10^12"),
            (YEAR, lambda n: limit(f"sliding_window: 1/{n}ms"), "366"),
            (-1000, lambda n: limit(f"token_bucket: 1/{-n}us"), "a period must be from 1 ms"),
            (YEAR, lambda n: limit(f"concurrency: 1, lease: {n}ms"), "366"),
            (10, lambda n: limit(f"token_bucket: 1/366d, burst: {n}"), "10 years"),
            (1000, lambda n: policy("a: {token_bucket: 1/s}", f"breaker: {{failure_rate: 5%, probes: {n}}}"),
             "1000"),
            (60_000, lambda n: top(f"redis: {{timeout: {n}ms}}"), "1min"),
            (16_384, lambda n: top(f"redis: {{hash_tags: {n}}}"), "16384"),
            (-MiB, lambda n: top(f"memory: {{max_bytes: {-n}}}"), "1MiB"),
            (8192, lambda n: top("store: " + padded("redis://:{}@127.0.0.1:1".format, n)), "long"),
            (1024, lambda n: top("routes: [{policy: p, upstream: 'http://127.0.0.1:1', outbound: true, "
                                 f"pause_on: {{body: {'x' * n}}}}}]"), "1024"),
        ])

    def test_aliases(self):
        def copies(item, count):
            return f"{RULES}x-one: &one {item}\nx-all: [{', '.join(['*one'] * count)}]\n"
        self.assert_edges(self.check, [
            (998, lambda n: copies(json.dumps([0] * 999), n), "1000000"),
            (62, lambda n: copies("x" * MiB, n), "64 MiB"),
        ])

    def test_envoys_configuration(self):
        def nested(levels, count=1):
            inner = f"{{key: k, rate_limit: {{unit: day, requests_per_unit: {count}}}}}"
            for _ in range(levels - 1):
                inner = f"{{key: k, descriptors: [{inner}]}}"
            return f"domain: d\ndescriptors: [{inner}]"
        self.assert_edges(lambda text: self.check(text, "--envoy-config"), [
            (15, nested, "32"),
            (2**32 - 1, lambda n: nested(1, n), "4294967295"),
        ])

    def test_envoys_folder(self):
        def attempt(entries):
            folder = self.folder / str(entries)
            folder.mkdir()
            (folder / "a.yaml").write_text("domain: d")
            for number in range(entries - 1):
                os.link(folder / "a.yaml", folder / f".{number}")
            return self.run_weir("check", "--envoy-config", folder).stderr or None
        self.assert_edges(attempt, [(10_000, int, "10,000 entries")])

    def test_flags(self):
        def attempt(flags):
            result = self.run_weir("serve", "missing.yaml", *flags)
            return None if "missing.yaml" in result.stderr else result.stderr
        self.assert_edges(attempt, [
            (1024, lambda n: ["--threads", n], "1024"),
            (1_000_000, lambda n: ["--weight", n], "1000000"),
            (128, lambda n: ["--name", "x" * n], "128"),
            (YEAR, lambda n: ["--idle-timeout", f"{n}ms"], "366 days"),
        ])
        self.serve("--token-file", self.write("token", "x" * 4096))
        self.assert_will_not_start(["--token-file", self.write("token", "x" * 4097)], 78, "4096")

    def test_recordings(self):
        def attempt(text):
            result = self.run_weir("replay", self.rules, self.write("log", text), "--policy", "plenty")
            return result.stderr or None

        def line(pad):
            return f'{{"at": 1, "attrs": {{}}{pad.replace("x", " ")}}}'
        self.assert_edges(attempt, [
            (MiB, lambda n: f'{{"at": 1}}\n{padded(line, n)}\n', "1 MiB"),
            (300, lambda n: f'{{"at": 1000}}\n{{"at": {1000 - n}}}\n', "5 minutes"),
            (1000, lambda n: 'time,note\n1,"' + "x\n" * (n - 1) + '"\n', "quot"),
        ])
