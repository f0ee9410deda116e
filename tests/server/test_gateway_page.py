"""The page that a refused browser gets, in a real one."""
import threading

from browser import Browser
from gateway_harness import GatewayTest, get, response

FORM = b"<link rel=icon href=data:,><h1>Shop</h1><form method=post><button>Buy</button></form>"


class Page(GatewayTest):
    def test_it_comes_back_for_a_page_and_not_for_a_form(self):
        browser = Browser(self.addCleanup)
        self.start("policy: once")
        self.carry(get())
        browser.open(f"http://127.0.0.1:{self.server.port('gateway')}/shop?item=1#top")
        self.assertRegex(browser.texts("p")[0], r"by itself in about (5\d|6[01]) minutes")

        seen = []
        page = response(FORM, "200 OK", "Content-Type: text/html")
        application = threading.Thread(target=lambda: seen.append(self.upstream.next().send(page).line))
        application.start()
        self.server.call("/v1/reset/once?ip=127.0.0.1")
        browser.run("const later = Date.now() + 3700e3; Date.now = () => later")
        application.join()
        self.assertEqual(seen, ["GET /shop?item=1 HTTP/1.1"])
        browser.await_text("h1", "Shop")

        browser.find("button").click()
        browser.await_text("p", "has not gone through")
        self.assertEqual(browser.run("return document.querySelectorAll('script, meta[http-equiv]').length"), 0)
        self.assertEqual([error for error in browser.errors() if "429" not in error], [])
