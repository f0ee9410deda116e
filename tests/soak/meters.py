"""How much of a limit is in use, worked out from docs/algorithms.md alone.

Nobody outside knows just when a charge was made, only that it was within a call. For every algorithm, an earlier
charge counts no more than a later one. So placing each as early as it can have been gives the least that was in
use, and placing each as late gives the most. Neither assumes that anything was prompt."""
import bisect
import itertools
import math
from typing import NamedTuple


class Charge(NamedTuple):
    earliest: float
    latest: float
    amount: int
    until: float = math.inf  # for what is held rather than spent
    ceiling: float = math.inf  # it fills a bucket no further than this
    call: object = None  # the admission, if it is to be judged


class Bucket:
    def __init__(self, rate):
        self.rate = rate
        self.level = 0
        self.time = -math.inf

    def add(self, time, charge):
        self.level = min(self.used(time) + charge.amount, charge.ceiling)
        self.time = time

    def used(self, time):
        return max(self.level - self.rate * (time - self.time), 0)

    def copy(self):
        twin = Bucket(self.rate)
        twin.level, twin.time = self.level, self.time
        return twin


class Tally:
    """Windows and slots. `counts(charged, charge, time)` is how much of a charge still counts."""

    def __init__(self, counts, entries=()):
        self.counts = counts
        self.entries = list(entries)

    def add(self, time, charge):
        self.entries.append((time, charge))
        while not self.counts(*self.entries[0], time) and len(self.entries) > 1:
            del self.entries[0]

    def used(self, time):
        return sum(self.counts(charged, charge, time) for charged, charge in self.entries)

    def copy(self):
        return Tally(self.counts, self.entries)


def holds():
    return Tally(lambda charged, charge, time: charge.amount * (time < charge.until))


def meter_for(algorithm, count, period, slowest=False):
    """A warm-up is a bucket of one, which drains at between a third of its rate and all of it."""
    def sliding_window(charged, charge, time):
        return charge.amount * (time < charged + period)

    def fixed_window(charged, charge, time):
        return charge.amount * (time // period == charged // period)

    def sliding_counter(charged, charge, time):
        return charge.amount * min(max(charged // period + 2 - time / period, 0), 1)

    if algorithm in ("token_bucket", "leaky_bucket", "warm_up"):
        return Bucket(count / period / (3 if algorithm == "warm_up" and slowest else 1))
    windows = {"sliding_window": sliding_window, "fixed_window": fixed_window, "sliding_counter": sliding_counter}
    return holds() if algorithm == "concurrency" else Tally(windows[algorithm])


def least_used(meter, charges):
    """For each charge with a call: the least that was in use at its latest time, from those certainly made by then.
    The last of them to be decided saw all the others, so this must be within the limit."""
    charges = sorted(charges, key=lambda charge: charge.latest)
    starts = [charge.earliest for charge in charges[1:]] + [math.inf]
    next_starts = reversed(list(itertools.accumulate(reversed(starts), min)))
    unplaced = []  # those that a charge still to come may precede
    for charge, next_start in zip(charges, next_starts):
        bisect.insort(unplaced, charge, key=lambda each: each.earliest)
        while unplaced and unplaced[0].earliest <= next_start:
            meter.add(unplaced[0].earliest, unplaced.pop(0))
        if charge.call:
            trial = meter.copy() if unplaced else meter
            for each in unplaced:
                trial.add(each.earliest, each)
            yield charge, trial.used(charge.latest)


def most_used(meter, charges, spans):
    """For each (start, end), in order of start: the most that can have been in use at any time within it."""
    coming = sorted(charges, key=lambda charge: charge.earliest, reverse=True)
    unplaced = []  # those that may have been made since the start
    for start, end in spans:
        while coming and coming[-1].earliest <= end:
            bisect.insort(unplaced, coming.pop(), key=lambda each: each.latest)
        while unplaced and unplaced[0].latest <= start:
            meter.add(unplaced[0].latest, unplaced.pop(0))
        yield meter.used(start) + sum(charge.amount for charge in unplaced if charge.earliest <= end)
