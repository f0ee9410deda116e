"""What the manual shows is true of the binary: its rules, commands, flags, links and plot."""
import functools
import os
import re
import subprocess
import sys
import textwrap
import unittest

from harness import PATIENCE, WEIR, ServerTest
from manual import FENCE, PAGES, ROOT, blocks

SPAN = re.compile(r"`([^`]+)`")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")

POLICIES = "policies: {checkout: &any {limits: {all: {token_bucket: 1/s}}}, login: *any, crawler: *any}\n"
# By a fragment's first key, the rules under which it is indented. Any other key is the name of a limit.
SURROUNDINGS = {
    **dict.fromkeys(["store", "routes", "trusted_proxies", "alerts"], POLICIES),
    **dict.fromkeys(["block", "breaker"], "policies:\n p:\n  limits: {all: {token_bucket: 1/s}}\n  "),
    "fallback": POLICIES + "routes:\n- policy: checkout\n  upstream: http://127.0.0.1:9000\n  ",
}
AROUND_LIMITS = "policies:\n p:\n  limits:\n   "
# The first keys of Envoy's and Prometheus's files.
NOT_RULES = {"http_filters", "rule_files"}
# These also name the flags of compilers, benchmarks and package tools.
ABOUT_OTHER_TOOLS = {"architecture.md", "install.md", "performance.md"}


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def spans(page):
    return [" ".join(span.split()) for span in SPAN.findall(prose(page))]


def rules_shown(page):
    for text in blocks(page, "yaml"):
        keys = re.findall(r"^([\w-]+):", text, re.MULTILINE)
        if "policies" in keys:
            yield text
        elif keys[0] not in NOT_RULES:
            before, _, indent = SURROUNDINGS.get(keys[0], AROUND_LIMITS).rpartition("\n")
            yield before + "\n" + textwrap.indent(text, indent)
    for span in spans(page):
        if re.match(r"\{(\w+_(bucket|window|counter)|warm_up|concurrency):", span):
            yield AROUND_LIMITS + "only: " + span


def commands_shown(page):
    """The words after each `weir` that begins a command, up to its end or to the command that it runs."""
    scripts = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    for line in scripts.splitlines() + spans(page):
        for words in re.findall(r"(?:^|\$ |\(|'|&& |\| )(?:\S*/)?weir ([a-z-][^|;&#)]*)", line):
            yield words.split(" -- ")[0]


@functools.cache
def help_of(*command):
    return subprocess.check_output([WEIR, *command, "--help"], text=True, timeout=PATIENCE)


def subcommands():
    return re.findall(r"^  (\w+)", help_of().partition("Subcommands:")[2], re.MULTILINE)


def flags_of(*command):
    return set(re.findall(r"^  (?:-\w,)?(--[a-z-]+)", help_of(*command), re.MULTILINE))


def every_flag():
    return flags_of().union(*map(flags_of, subcommands()))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def on_every_page(find):
    found = [(page, each) for page in PAGES for each in find(page)]
    assert found, f"{find.__name__} finds nothing"
    return found


class Rules(ServerTest):
    def test_all_that_are_shown_are_valid(self):
        env = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
        env.update(RATE="1/s", REDIS_PASSWORD="secret", SLACK_WEBHOOK="https://hooks.example/secret")
        for page, rules in on_every_page(rules_shown):
            with self.subTest(page=page.name):
                check = subprocess.run([WEIR, "check", self.write("rules.yaml", rules)], env=env, text=True,
                                       capture_output=True, timeout=PATIENCE)
                self.assertEqual(check.returncode, 0, check.stderr + rules)


class Commands(unittest.TestCase):
    def test_each_exists_and_has_the_flags_shown(self):
        for page, words in on_every_page(commands_shown):
            with self.subTest(page=page.name, words=words):
                command = [] if words.startswith("-") else words.split()[:1]
                self.assertLessEqual(set(command), set(subcommands()))
                self.assertLessEqual(set(FLAG.findall(words)), flags_of(*command))

    def test_flags_named_by_themselves_exist(self):
        for page, span in on_every_page(spans):
            if span.startswith("--") and page.name not in ABOUT_OTHER_TOOLS:
                with self.subTest(page=page.name):
                    self.assertLessEqual(set(FLAG.findall(span)), every_flag())

    def test_every_flag_is_described(self):
        described = {flag for _, span in on_every_page(spans) for flag in FLAG.findall(span)}
        self.assertLessEqual(every_flag() - flags_of(), described)


class Pages(unittest.TestCase):
    def test_links_lead_somewhere(self):
        for page, link in on_every_page(links):
            with self.subTest(page=page.name, link=link):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target))

    def test_the_plot_shows_what_the_binary_answers(self):
        drawn = subprocess.check_output([sys.executable, ROOT / "scripts/plot_algorithms.py", WEIR], text=True)
        self.assertEqual(drawn, (ROOT / "docs/algorithms.svg").read_text(), "run scripts/plot_algorithms.py")
