"""The dashboard, in Chromium."""
import random

from admin_harness import Admin, ask
from browser import Browser
from harness import RULES, ServerTest, until
from redis_servers import Redis
from selenium.webdriver import ActionChains, Keys

POINTS = """const chart = Chart.getChart(document.querySelector(arguments[0] + ' canvas'));
            return chart?.data.datasets.map(set => set.data.reduce((sum, point) => sum + point.y, 0))"""


class Dashboard(ServerTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser(cls.addClassCleanup)

    def show(self, server, page=None):
        self.browser.open(Admin(server).link)
        self.browser.await_text("#status", "Live")
        if page:
            self.browser.find(f"nav a[href='#/{page}']").send_keys(Keys.ENTER)
        return server

    def press(self, *keys):
        ActionChains(self.browser.driver).send_keys(*keys).perform()

    def rules_text(self):
        return self.browser.find("textarea").get_property("value")

    def retype(self, old, new):
        until(lambda: old in self.rules_text())
        self.browser.run("""const area = document.querySelector('textarea'), at = area.value.indexOf(arguments[0]);
                            area.focus(); area.setSelectionRange(at, at + arguments[0].length)""", old)
        self.press(new)

    def test_charts_move_and_the_page_says_when_the_server_is_gone(self):
        server = self.show(self.serve())
        self.assertNotIn("token", self.browser.driver.current_url)
        self.browser.await_text("#hot-keys", "No key has been refused")
        for totals in [10, 4], [10, 18]:
            ask(server, "hourly", 14, user="a")
            for chart in "#traffic", "[data-name=hourly]":
                until(lambda: self.browser.run(POINTS, chart) == totals)
        self.assertEqual(self.browser.errors(), [])
        server.stop()
        self.browser.await_text("#notices", "The server does not answer")
        self.assertEqual(self.browser.texts("#status"), ["Offline"])

    def test_an_edit_takes_effect_and_survives_a_restart_and_a_bad_one_is_refused(self):
        server = self.show(self.serve(), "rules")
        self.retype("10/h", "20/huor")
        self.browser.await_text("#outcome", "Not valid. Line 3")
        self.browser.find("#save").click()
        self.browser.await_text("#outcome", "Not saved. Line 3")
        self.assertEqual(self.rules.read_text(), RULES)

        self.retype("huor", "h")
        self.browser.await_text("#outcome", "Valid.")
        self.assertRegex("".join(self.browser.texts(".diff .removed, .diff .added")),
                         "^ *3 - .*10/h.* 3 \\+ .*20/h")
        self.browser.find("#save").click()
        self.browser.await_text("#outcome", "Saved.")
        self.assertEqual(self.admitted(server, 21), 20)
        server.stop()
        self.assertEqual((self.rules.read_text(), Admin(self.serve()).size()), (RULES.replace("10/h", "20/h"), 20))

    def test_hidden_values_keep_their_places_over_two_saves(self):
        links = [f"# https://wiki.test/?page={name}\n" for name in "abc"]
        self.show(self.serve(rules="".join(links) + RULES), "rules")
        self.retype("# https://<hidden-1>", "# gone")
        for _ in range(2):
            self.browser.await_text("#outcome", "Valid.")
            self.browser.find("#save").click()
            self.browser.await_text("#outcome", "Saved.")
            self.assertEqual(self.rules.read_text().splitlines(True)[:3], ["# gone\n", *links[1:]])
            self.retype("policies:", "policies: ")

    def test_an_edit_outlasts_a_newer_file_and_a_new_token(self):
        server = self.show(self.serve(), "rules")
        self.retype("10/h", "20/h")
        self.write("rules.yaml", "policies: [half")
        self.browser.await_text("#trouble", "must be mended on disk")
        self.write("rules.yaml", RULES + "# <b>newer</b>\n")
        self.browser.run("document.querySelector('#save').click()")  # it moves, and may be disabled by now
        self.browser.await_text("#conflict", "The file has changed")
        self.browser.await_text(".diff .added", "# <b>newer</b>")
        self.assertEqual(self.rules.read_text(), RULES + "# <b>newer</b>\n")

        self.browser.run("sessionStorage.setItem('weir-token', 'of-an-earlier-start')")
        self.browser.await_text("#status", "Signed out")
        self.browser.find("#sign-in input").send_keys(Admin(server).token, Keys.ENTER)
        self.browser.await_text("#status", "Live")
        self.browser.find("#conflict button").click()
        self.browser.await_text(".diff .removed", "newer")
        self.browser.find("#save").click()
        self.browser.await_text("#outcome", "Saved.")
        self.assertEqual(self.rules.read_text(), RULES.replace("10/h", "20/h"))

    def test_publishing_to_another_node(self):
        store = Redis(self.addCleanup).url
        servers = []
        for name in "a", "<i>b</i>":
            self.rules = self.write(f"{len(servers)}.yaml", f"store: {store}\nredis: {{timeout: 20s}}{RULES}")
            servers.append(self.serve("--name", name))
        self.show(servers[0], "rules")
        self.retype("10/h", "20/h")
        self.browser.find("#publish").click()
        self.browser.find("dialog .primary").click()
        self.browser.await_text("#outcome", "Published.")
        self.browser.find("nav a[href='#/nodes']").click()
        self.browser.await_text("#view", "were published by a")
        until(lambda: self.browser.texts(".nodes .badge") == ["published"] * 2)
        self.assertEqual(sorted(self.browser.texts(".nodes b")), ["<i>b</i>", "a"])
        self.assertEqual(Admin(servers[1]).size(), 20)

    def test_a_key_that_is_markup_is_text_and_can_be_reset_and_paused(self):
        key = "<script>document.title='run'</script><img src=x>&a=%41+#"
        server = self.serve()
        ask(server, "hourly", 12, user=key)
        self.show(server)
        self.browser.await_text("#hot-keys a", f"user={key}")
        self.browser.find("#hot-keys a").send_keys(Keys.ENTER)
        self.browser.await_text("#standing", "0 of 10")
        self.browser.await_text("#standing", f"user={key}")
        for action, result in ("reset", "10 of 10"), ("pause", "paused for"):
            self.browser.find(f"button[name={action}]").send_keys(Keys.ENTER)
            self.browser.await_text("dialog", key)
            self.browser.find("dialog .primary").send_keys(Keys.ENTER)
            self.browser.await_text("#standing", result)
        self.assertEqual(ask(server, "hourly", 1, user=key)[0]["reason"], "paused")
        self.assertEqual((self.browser.run("return document.querySelectorAll('body script, main img').length"),
                          self.browser.errors()), (0, []))

    def test_500_policies_on_a_narrow_window(self):
        policies = "".join(f"  tenant-{n}: {{limits: {{a: {{token_bucket: 9/h}}}}}}\n" for n in range(500))
        server = self.serve(rules="policies:\n" + policies)
        self.browser.resize(380, 800)
        self.addCleanup(self.browser.resize, 1280, 900)
        self.show(server)
        ask(server, "tenant-321", 3)
        until(lambda: self.browser.texts(".policy:first-child h3") == ["tenant-321"])
        self.browser.run("scrollTo(0, 30000)")
        until(lambda: self.browser.run("return document.querySelector('.policy canvas') !== null"))
        self.assertLess(self.browser.run("return Object.keys(Chart.instances).length"), 20)
        self.assertLessEqual(self.browser.run("return document.documentElement.scrollWidth"), 380)
        self.press("/", "T-499")
        until(lambda: self.browser.texts("#tally, .policy h3") == ["1 of 500", "tenant-499"])
        self.press(Keys.TAB, Keys.TAB, Keys.ENTER)
        self.browser.await_text("#details", "token_bucket: 9/h")
        self.assertEqual((self.browser.texts("h1"), self.browser.errors()), (["tenant-499"], []))

    def test_a_diff_rebuilds_both_texts_with_fewest_changes(self):
        self.show(self.serve())
        dice = random.Random(1)
        pairs = [[dice.choices("abc", k=dice.randint(1, 9)) for _ in "ab"] for _ in range(300)]
        diffs = self.browser.run("""return import('./diff.js').then(({diff}) =>
                                      arguments[0].map(([a, b]) => diff(a.join('\\n'), b.join('\\n'))))""", pairs)

        def common(a, b):
            if not a or not b:
                return 0
            return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))
        for (old, new), lines in zip(pairs, diffs):
            self.assertEqual([[line["text"] for line in lines if line["sign"] != sign] for sign in "+-"],
                             [old, new])
            self.assertEqual(sum(line["sign"] == " " for line in lines), common(old, new))
