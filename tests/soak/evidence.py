"""What a history makes certain about the nodes, the store and the rules at a time."""
import bisect
import collections
import math
from fractions import Fraction

from workload import EDITIONS, TIMEOUT

# Heartbeats are a second apart, so nothing can change and change back between samples that are this close.
LONGEST_GAP = 0.6


class Stretches:
    """The times for which a process is known to have stood still in some respect."""

    def __init__(self, samples, aspect):
        self.spans = []
        for before, after in zip(samples, samples[1:]):
            value = aspect(before)
            if not value or value != aspect(after) or after.answered - before.asked > LONGEST_GAP:
                continue
            joins = self.spans and self.spans[-1][1] == before.asked
            self.spans.append((self.spans.pop()[0] if joins else before.answered, after.asked, value))

    def around(self, start, end):
        index = bisect.bisect(self.spans, start, key=lambda span: span[0]) - 1
        return self.spans[index] if index >= 0 and end <= self.spans[index][1] else None


class Evidence:
    ASPECTS = {
        "share": lambda sample: Fraction(sample.share).limit_denominator(100),
        "calm": lambda sample: sample.connected and (sample.errors, sample.degraded),
        "away": lambda sample: not sample.connected and (sample.calls,),
    }

    def __init__(self, on_redis, faults=(), samples=(), deaths=()):
        self.on_redis = on_redis
        self.losses = [fault for fault in faults if fault.loses_data]
        self.reloads = [fault for fault in faults if fault.kind == "reload"]
        self.deaths = collections.defaultdict(lambda: math.inf, deaths)
        self.samples = collections.defaultdict(list)
        for sample in samples:
            self.samples[sample.life].append(sample)
        self.stretches = {}

    def stretch(self, aspect, life, start, end):
        if (aspect, life) not in self.stretches:
            self.stretches[aspect, life] = Stretches(self.samples[life], self.ASPECTS[aspect])
        return self.stretches[aspect, life].around(start, end)

    def calm(self, call, wait=0):
        """Nothing went wrong between its node and the store meanwhile."""
        if call.outcome == "unknown" or call.degraded:
            return False
        in_time = call.received - call.sent < wait + TIMEOUT
        return not self.on_redis or in_time and bool(self.stretch("calm", call.life, call.sent, call.received))

    def by_store(self, call):
        """The store gave this answer, rather than a node's own share."""
        return call.outcome != "unknown" and call.degraded is False or self.calm(call)

    def unchanged(self, life, start, end, *fields):
        """In every sample from the last before `start` to the first after `end`."""
        samples = self.samples[life]
        first = bisect.bisect(samples, start, key=lambda sample: sample.answered) - 1
        last = bisect.bisect(samples, end, key=lambda sample: sample.asked)
        values = {tuple(getattr(sample, field) for field in fields) for sample in samples[first:last + 1]}
        return first >= 0 and last < len(samples) and len(values) == 1

    def era(self, start, end):
        """How often the store had lost data by then, or None if it may have lost some meanwhile."""
        before = bisect.bisect(self.losses, start, key=lambda fault: fault.ended)
        return before if before == len(self.losses) or end < self.losses[before].began else None

    def editions(self, start, end):
        """Of the rules that some node may have had. Each reload goes to the other one."""
        before = bisect.bisect(self.reloads, start, key=lambda fault: fault.ended)
        changing = before < len(self.reloads) and self.reloads[before].began <= end
        return EDITIONS if changing else (EDITIONS[before % 2],)
