import unittest
from statistics import median

from push_vendor import push
from stage import most_within


class PushVendor(unittest.TestCase):
    def test_the_quota_is_used_and_never_passed(self):
        """A minute takes 12 s. Of the 240 ms margin, the vendor's jitter takes 40 and the gateway 20, so only a
        stall of 180 ms between a grant and its write could show the vendor 601. The calls past the first 600 may
        be 130 ms late on average before 97% is missed."""
        vendor, messages = push(minutes=1.2, speed=5)
        self.assertCountEqual([call.path for call in vendor.delivered], [message.path for message in messages])
        self.assertLessEqual(most_within(vendor.arrivals, vendor.minute), 600)
        self.assertGreaterEqual(vendor.quota_used(), 0.97)

        arrived = {call.path: call.at for call in vendor.delivered}

        def overtakes(urgent):
            return sum(each.sent < urgent.sent and arrived[each.path] > arrived[urgent.path] for each in messages)

        # About 100 calls are queued at any time. In order of arrival, an urgent one would overtake none.
        self.assertGreater(median(overtakes(each) for each in messages if each.priority == "high"), 80)
