"""What a history says of the processes: whether they grew and, on a machine that keeps up, whether they behaved."""
import bisect
import collections
import math
import statistics

from workload import TIMEOUT

RECOVERY = 2  # probes are 500 ms apart at most, and each has the timeout
ROSTER_LAG = 9  # a dead node is listed for 3 s, and counts for three heartbeats more
LATENESS = 0.75  # a leaky bucket's delay, and the machine's


def node_of(life):
    return life.partition(".")[0]


def growth(footprints):
    """For each process that lasted the run, its second quarter beside its last: (life, KiB, KiB, files, files).
    The first quarter fills caches. A fault changes the descriptors for a time, so only a floor that has risen above
    the earlier ceiling counts."""
    lives = collections.defaultdict(list)
    for footprint in footprints:
        lives[footprint.life].append(footprint)
    lives_of = collections.Counter(map(node_of, lives))
    for life, series in sorted(lives.items()):
        if lives_of[node_of(life)] == 1 and (quarter := len(series) // 4):
            early, late = series[quarter:2 * quarter], series[-quarter:]
            yield (life, *(statistics.median_low(each.kibibytes for each in part) for part in (early, late)),
                   max(each.descriptors for each in early), min(each.descriptors for each in late))


def leaks(footprints, more_kibibytes, more_descriptors):
    for life, memory_before, memory, descriptors_before, descriptors in growth(footprints):
        if memory > memory_before + more_kibibytes:
            yield f"{life} grew from {memory_before} to {memory} KiB"
        if descriptors > descriptors_before + more_descriptors:
            yield f"{life} went from {descriptors_before} to {descriptors} descriptors"


class Conduct:
    """Trouble with no cause. A starved machine causes it too, so this is for the long run."""

    def __init__(self, faults):
        self.faults = faults

    def excused(self, life, start, end, kind=""):
        return any(fault.began <= end and start <= fault.ended + RECOVERY
                   and (fault.kind == "stall" or node_of(life) in fault.nodes and kind in fault.kind)
                   for fault in self.faults)

    def of_calls(self, policy, uses):
        for use in uses:
            for call in use.calls:
                span = call.life, call.sent, call.received
                if (call.outcome == "unknown" or call.degraded) and not self.excused(*span):
                    yield f"{policy.name}: trouble with no fault nearby: {call}"
                trips = 3 if call.op in ("release", "renew") or policy.limits[0].prefetch else 1
                if (call.received - call.sent > use.wait + trips * TIMEOUT + LATENESS
                        and not self.excused(*span, kind="node")):
                    yield f"{policy.name}: held up for {call.received - call.sent:.2f} s: {call}"

    def of_samples(self, samples, weights):
        """The other checks take a node's word for its share, and the Redis protocol does not mark its answers."""
        busy = sorted((fault.began, fault.ended + ROSTER_LAG) for fault in self.faults
                      if fault.nodes or fault.kind == "stall")
        degraded = {}
        for sample in samples:
            begun = busy[:bisect.bisect(busy, (sample.answered, math.inf))]
            share = weights[node_of(sample.life)] / sum(weights.values())
            if not math.isclose(sample.share, share, rel_tol=0.01) and all(end < sample.asked for _, end in begun):
                yield f"a wrong share with no fault nearby: {sample}"
            before = degraded.get(sample.life, sample)
            if before.degraded != sample.degraded and not self.excused(sample.life, before.asked, sample.answered):
                yield f"degraded answers with no fault nearby: {sample}"
            degraded[sample.life] = sample
