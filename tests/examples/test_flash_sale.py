import math
import unittest
from collections import Counter

from flash_sale import BOTS, Shop, Visit, bot, crowd, sell


def served(answers, kind):
    return answers[kind, "bought it"] + answers[kind, "found it sold out"]


class FlashSale(unittest.TestCase):
    """Each bound counts from before the gateway started, so a slow machine cannot break it."""

    def assert_bots_kept_to_their_allowance(self, answers, shop):
        minutes = (max(call.at for call in shop.calls) - shop.opened) / 60
        self.assertLessEqual(served(answers, "bots"), BOTS / 2 * (2 + 5) * (1 + minutes))

    def test_the_shop_never_sees_more_than_its_limits(self):
        shop = Shop()
        answers = sell(shop, crowd(3000))
        self.assertEqual(answers.total(), 2000 + 3000 + 300)
        self.assertEqual(served(answers, "buyers") + served(answers, "bots"), len(shop.calls))
        self.assertGreater(served(answers, "buyers"), 100)
        self.assertLessEqual(shop.most_at_once, 50)
        self.assert_bots_kept_to_their_allowance(answers, shop)
        by_item = Counter()
        for count, call in enumerate(sorted(shop.calls, key=lambda call: call.at), 1):
            by_item[call.path] += 1
            self.assertLessEqual(count, 200 * (1 + call.at - shop.opened))
            self.assertLessEqual(by_item[call.path], 5 * (1 + call.at - shop.opened))

    def test_buyers_get_the_total_less_the_bots_allowance(self):
        shop = Shop()
        buyers = (Visit("buyers", number, number + 1, number) for number in range(1000))
        answers = sell(shop, map(bot, range(3000)), buyers, TOTAL="150/365d")
        self.assert_bots_kept_to_their_allowance(answers, shop)
        # Prefetched permits that are on their way back to Redis can be missed by the last buyers.
        self.assertIn(served(answers, "buyers") + served(answers, "bots"), range(130, 151))

    def test_the_breaker_spares_a_broken_database(self):
        shop = Shop(outage=(0, math.inf))
        answers = sell(shop, crowd(3000))
        self.assertGreater(answers["buyers", "refused by breaker_open"], 1000)
        self.assertLess(len(shop.calls), 200)
