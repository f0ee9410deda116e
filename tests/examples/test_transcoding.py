import time
import unittest

from transcoding import transcode


class Transcoding(unittest.TestCase):
    def test_short_videos_start_ten_a_second(self):
        launched = time.monotonic()
        outcome = transcode(videos_each=2, milliseconds=1)
        self.assertEqual(len(outcome.starts), 24)
        # A worker may be slow to see its grant, so only the earliest time of each start is certain.
        for number, start in enumerate(outcome.starts):
            self.assertGreaterEqual(start - launched, number // 10, number)

    def test_long_videos_run_eight_at_once(self):
        outcome = transcode(videos_each=1, milliseconds=1500)
        self.assertEqual((len(outcome.starts), outcome.most_at_once), (12, 8))
