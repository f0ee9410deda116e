"""Reading and reloading --envoy-config."""
import subprocess

from envoy_harness import CONFIG, EnvoyTest, Stub
from harness import WEIR, Server, until

GATEWAY = """name: listener
domain: listener
descriptors:
  - key: route
    value: route
    rate_limit: null
    descriptors:
      - key: rule
        value: ""
        rate_limit: {requests_per_unit: 1_000, unit: SECOND, unlimited: false, name: "", replaces: []}
        descriptors: []
        shadow_mode: no
    share_threshold: false
---
name: ns/policy
domain: ns/policy
descriptors: [{key: k, rate_limit: {unit: UNKNOWN, unlimited: true, requests_per_unit: 0}, metadata: {x: 0.5}}]
---
"""


class Checking(EnvoyTest):
    def check(self, *arguments):
        result = subprocess.run([WEIR, "check", *arguments], cwd=self.folder, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    def check_text(self, text):
        self.write("e.yaml", text)
        return self.check("--envoy-config", "e.yaml")

    def test_what_envoy_gateway_writes(self):
        self.assertEqual(self.check_text(GATEWAY), (0, "e.yaml: ok, 2 domains, 2 limits\n"))

    def test_mistakes_have_file_and_line(self):
        start = "domain: d\ndescriptors:\n- key: k\n"
        for text, line, cause in [
            ("", 1, "empty"), ("descriptors: []", 1, '"domain"'),
            ("domain: d\n---\ndomain: d", 3, "also at e.yaml:1"),
            ("domain: d\ndescriptors: [a]", 2, "must be a map"), ("domain: d\ndescriptors: {key: k}", 2, "a list"),
            (start + "- value: v", 4, '"key"'), (start + "  value: v\n- key: k_v", 5, "also at e.yaml:3"),
            (start + "  ratelimit: {}", 4, 'did you mean "rate_limit"'), (start + "  value: 1.5", 4, "quotes"),
            (start + "  rate_limit: {requests_per_unit: 1}", 4, '"unit"'),
            (start + "  rate_limit:\n    unit: minutes", 5, 'did you mean "minute"'),
            (start + "  rate_limit: {unit: day, requests_per_unit: 4294967296}", 4, "whole number"),
            (start + "  rate_limit: {unit: day, unlimited: true}", 4, "takes no unit"),
            (start + "  rate_limit: {unlimited: true, name: n, replaces: [name: n]}", 4, "replaces itself"),
            (start + "  rate_limit: {unlimited: true, replaces: [name: '']}", 4, '"name"'),
            (start + "  share_threshold: true", 4, "*"), (start + "  shadow_mode: maybe", 4, "true or false"),
        ]:
            code, output = self.check_text(text)
            self.assertEqual((code, output.split(" ")[0]), (78, f"e.yaml:{line}:"), output)
            self.assertIn(cause, output)

    def test_what_has_no_effect_is_warned_of(self):
        self.write("e.yaml", "domain: hourly\ndescriptors:\n- key: k\n  unit: day")
        code, output = self.check("rules.yaml", "--envoy-config", "e.yaml")
        self.assertEqual(code, 0)
        self.assertIn('e.yaml:4: "unit" has no effect here', output)
        self.assertIn('e.yaml:1: domain "hourly" is not used', output)

    def test_something_must_be_given(self):
        (self.folder / "empty").mkdir()
        self.assertEqual([self.check(*words)[0]
                          for words in ([], ["--envoy-config", "empty"], ["--envoy-config", "no"])],
                         [64, 78, 78])
        self.assert_will_not_start(["--envoy-config", "no"], 78, "no: cannot read")


class Reloading(EnvoyTest):
    def publish(self, version, files):
        """As Kubernetes updates a ConfigMap's volume."""
        volume = self.folder / "volume"
        (volume / version).mkdir(parents=True)
        for name, text in files.items():
            (volume / version / name).write_text(text)
        (volume / "..next").symlink_to(version)
        (volume / "..next").replace(volume / "..data")
        for name in files:
            if not (volume / name).is_symlink():
                (volume / name).symlink_to(f"..data/{name}")

    def test_a_config_map_with_no_rules(self):
        self.publish("..1", {"d.yaml": CONFIG, "gateway.yml": GATEWAY, "README.md": "Not YAML: ["})
        flags = "--envoy-config volume --grpc 0 --http 0 --admin 0".split()
        server = Server(self, [WEIR, "serve", *flags], {"HOME": str(self.folder)})
        ask = Stub(server)
        self.assertEqual((ask("b=1", hits=10), ask("route=route,rule=1", domain="listener")),
                         ("ok: ok 0", "ok: ok 999"))

        self.publish("..2", {"d.yaml": CONFIG.replace("10}", "15}"), "gateway.yml": "domain: other"})
        server.await_metric("reloads_total", 1)
        self.assertEqual((ask("b=1"), ask("route=route,rule=1", domain="listener")), ("ok: ok 4", "ok: ok"))

        self.publish("..3", {"d.yaml": CONFIG, "gateway.yml": CONFIG})
        server.logged("configuration stays: volume/gateway.yml:2: .* also at volume/d.yaml:2")
        self.assertEqual(ask("b=1"), "ok: ok 3")

    def test_a_new_policy_takes_over_its_domain(self):
        ask = self.start()
        self.assertEqual(ask("a=1"), "ok: ok 1")
        self.write("rules.yaml", "policies: {d: {limits: {a: {sliding_window: 50/h, per: a}}}}")
        self.server.logged('domain "d" is not used')
        until(lambda: ask("a=2", hits=3) == "ok: ok 47")
