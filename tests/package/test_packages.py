"""What `make package` builds, unpacked outside the checkout. Nothing is installed."""
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from consuming import BUILD, SOURCE, check_core_alone, check_every_library, run
from harness import WEIR, Server, ServerTest

FREE_PORTS = {"WEIR_HTTP": "127.0.0.1:0", "WEIR_ADMIN": "127.0.0.1:0"}


class Packages(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.built = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.built)
        [cls.deb] = cls.built.glob("weir_*.deb")

    def unpack(self, pattern="weir_*.deb"):
        [package] = self.built.glob(pattern)
        run("dpkg-deb", "--raw-extract", package, self.folder / "root")
        return self.folder / "root"

    def unpack_service(self):
        """The unit with its paths moved under the unpacked root."""
        root = self.unpack()
        unit = (root / "usr/lib/systemd/system/weir.service").read_text()
        return root, self.write("weir.service", re.sub(r"(?<==)/(?=usr|etc|var)", f"{root}/", unit))

    def test_the_service_limits_reloads_and_keeps_usage(self):
        root, unit = self.unpack_service()

        def settings(name):
            return re.findall(f"^{name}=(.*)", unit.read_text(), re.MULTILINE)

        def reload():
            for command in settings("ExecReload"):
                run(*command.replace("$MAINPID", str(server.process.pid)).split(), env=env)

        env = dict(setting.split("=") for setting in settings("Environment")) | FREE_PORTS
        state = root / "var/lib" / settings("StateDirectory")[0]
        state.mkdir(parents=True)
        server = Server(self, settings("ExecStart")[0].split(), env)
        self.assertEqual(self.admitted(server, 6, "/v1/acquire/login?user=42"), 5)
        self.assertEqual(server.call("/", method="GET", listener="admin").status, 200)

        reload()
        server.await_metric("reloads_total", 1)
        server.stop()
        self.assertTrue(any(state.iterdir()))

        server = Server(self, settings("ExecStart")[0].split(), env)
        self.assertEqual(server.call("/v1/acquire/login?user=42").status, 429)
        (root / "etc/weir/rules.yaml").write_text("policies: [")
        self.assertRaisesRegex(AssertionError, "rules.yaml", reload)

    @unittest.skipUnless(shutil.which("systemd-analyze"), "needs systemd")
    def test_systemd_finds_the_unit_sound_and_hardened(self):
        _, unit = self.unpack_service()
        self.assertNotIn("weir", run("systemd-analyze", "verify", "--man=no", unit))
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)

    def test_the_control_files(self):
        root = self.unpack()
        self.assertEqual((root / "DEBIAN/conffiles").read_text().split(),
                         sorted(f"/{file.relative_to(root)}" for file in root.glob("etc/*/*")))
        self.assertEqual((root / "etc/default/weir").stat().st_mode & 0o777, 0o600)
        for script in "postinst", "prerm", "postrm":
            self.assertTrue(os.access(root / "DEBIAN" / script, os.X_OK))
            run("sh", "-n", root / "DEBIAN" / script)
        depends = run("dpkg-deb", "--field", self.deb, "Depends")
        for name in "libc6", "libhiredis", "libssl", "libyaml-cpp", "tzdata":
            self.assertIn(name, depends)
        self.assertNotRegex(run("dpkg-deb", "--contents", self.deb), r"\.\.|\.hpp|\.a\n")

    def test_one_version_everywhere(self):
        version = run("dpkg-deb", "--field", self.deb, "Version").strip()
        self.assertEqual(run(self.unpack() / "usr/bin/weir", "--version"), f"weir {version}\n")
        self.assertIn(f"\n## {version}\n", (SOURCE / "CHANGELOG.md").read_text())

    def test_the_man_page_says_all_that_help_does(self):
        roff = run("zcat", self.unpack() / "usr/share/man/man1/weir.1.gz")
        self.assertEqual(run("groff", "-man", "-ww", "-z", input=roff), "")
        page = " ".join(run("groff", "-man", "-Tascii", "-P-cbou", input=roff).split())
        commands = re.findall(r"^  (\w+)", run(WEIR, "--help"), re.MULTILINE)
        self.assertIn("serve", commands)
        for command in commands:
            self.assertIn(" ".join(run(WEIR, command, "--help").split()), page)

    def test_completions_and_notices(self):
        share = self.unpack() / "usr/share"
        for shell, file in [("bash", "bash-completion/completions/weir"), ("zsh", "zsh/vendor-completions/_weir"),
                            ("fish", "fish/vendor_completions.d/weir.fish")]:
            self.assertEqual((share / file).read_text(), run(WEIR, "completions", shell))
        self.assertIn("Apache License", (share / "doc/weir/copyright").read_text())
        self.assertIn("Chart.js Contributors", (share / "doc/weir/third-party/libjs-chart.js").read_text())

    def test_a_project_finds_the_development_package(self):
        prefix = self.unpack("libweir-dev_*.deb") / "usr"
        check_core_alone(self, self.folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.assertIn(f"weir_DIR:PATH={prefix}/", (self.folder / "build/CMakeCache.txt").read_text())
        check_every_library(self, self.folder / "build", hidden=["Boost"])

    def test_the_tarball_serves_and_has_all_of_an_installation(self):
        [tarball] = self.built.glob("weir-*.tar.gz")
        run("tar", "--extract", "--file", tarball, cwd=self.folder)
        root = self.folder / tarball.name.removesuffix(".tar.gz")
        server = Server(self, [root / "bin/weir", "serve", root / "share/doc/weir/examples/rules.yaml"],
                        {"HOME": str(self.folder), **FREE_PORTS})
        self.assertEqual(self.admitted(server, 6, "/v1/acquire/login?user=42"), 5)

        installed = self.folder / "installed"
        (BUILD / "install_manifest.txt").unlink(missing_ok=True)  # `sudo cmake --install` leaves it to root
        run("cmake", "--install", BUILD, "--prefix", installed / "prefix")
        self.assertEqual(os.listdir(installed), ["prefix"])
        files = [file.relative_to(installed / "prefix") for file in installed.glob("prefix/**/*")]
        self.assertIn(Path("include/weir/weir.hpp"), files)
        self.assertEqual([file for file in files if not (root / file).exists()], [])
