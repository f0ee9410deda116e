"""`weir replay --html`, in a browser."""
from browser import Browser
from replay_harness import PER_IP, ReplayTest

KEY = "<script>document.title = 'ran'</script><!--<img src=x>{data}"
PAINTED = """const canvas = document.querySelector('canvas');
return canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length"""


class Report(ReplayTest):
    def test_it_draws_the_traffic_and_shows_keys_as_text(self):
        rows = "time,ip\n" + "".join(f"{second},{KEY}\n" for second in range(0, 1200, 2))
        other = self.write("<b>other.yaml", PER_IP.replace("3/min", "5/min"))
        self.replay(rows, "--html", "report.html", "--compare", other)
        browser = Browser(self.addCleanup)
        browser.prefer("light")
        browser.open((self.folder / "report.html").as_uri())

        self.assertEqual(browser.texts("td.key"), [KEY, KEY])
        self.assertEqual(browser.run("return document.title"), "stdin · weir replay")
        self.assertEqual(browser.texts(".figure b"), ["600", "60", "540", "500", "0"])
        totals = browser.run("return Chart.getChart(document.querySelector('canvas')).data.datasets"
                             ".map(series => [series.label, series.data.reduce((sum, count) => sum + count)])")
        self.assertEqual(dict(totals), {"Allowed": 60, "Refused": 540, "Refused with <b>other.yaml": 500})
        self.assertGreater(browser.run(PAINTED), 10_000)
        light = browser.run("return getComputedStyle(document.body).backgroundColor")
        browser.prefer("dark")
        self.assertNotEqual(browser.run("return getComputedStyle(document.body).backgroundColor"), light)
        self.assertEqual(browser.run("return performance.getEntriesByType('resource')"), [])
        self.assertEqual(browser.errors(), [])
