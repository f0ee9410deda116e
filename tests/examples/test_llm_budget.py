import subprocess
import sys
import unittest

from stage import EXAMPLES


class LlmBudget(unittest.TestCase):
    def test_each_tenant_meets_its_own_limit(self):
        output = subprocess.check_output([sys.executable, "-B", EXAMPLES / "llm_budget.py"], text=True)
        self.assertEqual([line.strip() for line in output.splitlines() if line.startswith(" ")], [
            "acme: refused by `tokens` (rate)",
            "acme: 7 calls used 7000 tokens",
            "globex: refused by `tokens` (rate)",
            "globex: 2 calls used 12000 tokens",
            "initech: refused by `requests` (rate)",
            "initech: 20 calls used 200 tokens",
            "hooli: refused by `streams` (busy)",
            "hooli: 4 streams began, and one was cancelled at no cost",
            "hooli: another began, with the tokens that came back",
        ])
