"""Holds a history against docs/guarantees.md, in three parts that add up to its bounds.

- What the store admitted stays within the limit, between one loss of data and the next. Prefetch adds its 100 ms.
- What a node admitted alone stays within its share, less what it had granted before. The sum of these is G.
- Once a node is back, Redis counts what it admitted alone.

A refusal is wrongful if the limit, or the node's share, had room even with all that may have been charged."""
import collections
import math

from charges import SLACK, STALENESS, Charges, follower
from meters import Bucket, Charge, holds, least_used, meter_for, most_used
from workload import EDITIONS, LEASE

ROUNDING = 1e-4
ID_LIFE = 60


class Report:
    def __init__(self):
        self.findings = []
        self.judged = collections.Counter()
        self.nearest = {}

    def note(self, check, subject, margin, call):
        """`margin` is in permits. Past 0 the bound is broken."""
        self.judged[check, subject] += 1
        self.nearest[check, subject] = min(margin, self.nearest.get((check, subject), math.inf))
        if margin < -ROUNDING:
            self.findings.append(f"{subject}: {check}, by {-margin:.3f}: {call}")


def part(number, share):
    return math.ceil(number * share)


class KeyCheck:
    def __init__(self, policy, limit, uses, evidence, report):
        self.policy, self.limit, self.uses, self.evidence, self.report = policy, limit, uses, evidence, report
        self.subject = policy.name if len(policy.limits) == 1 else f"{policy.name}.{limit.name}"
        self.charges = Charges(policy, limit, uses, evidence)
        self.allowed = [self.charges.certain(use) for use in uses if use.calls[0].outcome == "yes"]
        self.refused = [use for use in uses if use.calls[0].outcome == "no" and use.calls[0].limit == limit.name]
        self.refused.sort(key=lambda use: use.calls[0].sent)

    def run(self):
        self.check_store_admissions()
        by_store = [use for use in self.refused if self.evidence.by_store(use.calls[0])]
        self.check_refusals("wrongful refusal", by_store, *self.charges.possible_in_store(), share=1)
        # Beside a prefetched limit, `degraded` does not say which of the limits went without Redis.
        if len(self.policy.limits) == 1 or not any(limit.prefetch for limit in self.policy.limits):
            self.check_shares()

    def check_shares(self):
        alone = collections.defaultdict(list)
        for use in self.uses:
            call = use.calls[0]
            if call.degraded and (stretch := self.evidence.stretch("share", call.life, call.sent, call.received)):
                alone[call.life, stretch].append(use)
        for (life, (start, end, share)), uses in alone.items():
            own = [charge for charge in self.charges.certain_on_node(life)
                   if start <= charge.earliest and charge.latest <= end]
            self.check_share_admissions(own, share)
            self.check_share_refusals(life, uses, own, share)

    def sizes(self, share, editions=EDITIONS):
        return [1 if self.limit.algorithm == "warm_up" else part(self.limit.size(each), share) for each in editions]

    def sizes_at(self, charge, share):
        """A call that began before a reload may be decided by the old rules after it."""
        start = charge.earliest
        if self.limit.grows:
            start = min([start] + [each.earliest for each in self.allowed if each.latest >= start])
        return self.sizes(share, self.evidence.editions(start - STALENESS, charge.latest))

    def meter(self, share, slowest=False):
        return meter_for(self.limit.algorithm, part(self.limit.count, share), self.limit.period, slowest)

    def check_store_admissions(self):
        early = STALENESS if self.charges.prefetched else 0
        eras = collections.defaultdict(list)
        for charge in self.allowed:
            if self.evidence.by_store(charge.call):
                era = self.evidence.era(charge.earliest - early, charge.latest)
                widened = self.limit.algorithm != "fixed_window"
                eras[era].append(charge._replace(earliest=charge.earliest - early * widened))
        eras.pop(None, None)
        # Only a sliding window says exactly how much of a late charge still counts.
        repaid = list(self.charges.repaid()) if self.limit.algorithm == "sliding_window" and not early else []
        for era, charges in eras.items():
            debts = [debt for debt in repaid if self.evidence.era(debt.earliest, debt.latest) == era]
            for charge, used in least_used(self.meter(1), charges):
                room = max(self.sizes_at(charge, 1)) - used
                self.report.note("over the limit", self.subject, room, charge.call)
                owed = sum(debt.amount for debt in debts
                           if debt.latest <= charge.earliest and charge.latest < debt.earliest + self.limit.period)
                if owed and not self.limit.grows:
                    self.report.note("outage not charged", self.subject, room - owed, charge.call)

    def check_share_admissions(self, own, share):
        """What Redis granted counts against the share, but puts it in no debt. Its order matters for that."""
        alone = [charge for charge in own if charge.call.degraded]
        before = [charge._replace(ceiling=min(self.sizes(share)), call=None) for charge in own
                  if not charge.call.degraded and not self.charges.prefetched
                  and not any(charge.earliest <= each.latest and each.earliest <= charge.latest for each in alone)]
        for charge, used in least_used(self.meter(share), alone + before):
            self.report.note("over the share", self.subject, max(self.sizes_at(charge, share)) - used, charge.call)

    def check_share_refusals(self, life, uses, own, share):
        if self.charges.prefetched:  # what it hands out is counted against its share in the background
            return
        spent, held = self.charges.possible_on_node(life)
        if isinstance(self.meter(share), Bucket):  # it takes a new share's rate at its next charge
            known_from = min((charge.latest for charge in own), default=math.inf)
            spent.append(Charge(-math.inf, known_from, max(self.sizes(share))))
        calls = {use.calls[0] for use in uses}
        refused = [use for use in self.refused if use.calls[0] in calls]
        self.check_refusals("wrongful refusal alone", refused, spent, held, share)

    def check_refusals(self, check, refused, spent, held, share):
        spans = [(use.calls[0].sent - SLACK, use.calls[0].received + SLACK) for use in refused]
        ceiling = max(self.sizes(share))
        spent = [charge._replace(ceiling=ceiling) for charge in spent]
        spent = most_used(self.meter(share, slowest=True), spent, spans)
        for use, (start, end), used, kept in zip(refused, spans, spent, most_used(holds(), held, spans)):
            size = min(self.sizes(share, self.evidence.editions(start - STALENESS, end)))
            if self.charges.prefetched:  # a node may be refused what others hold or have a claim on
                size //= 100
            self.report.note(check, self.subject, used + kept + self.charges.cost(use) - size - 2 * ROUNDING,
                             use.calls[0])


def broken_promises(policy, use, evidence):
    """Those that need no counting."""
    first, repeat = use.calls[0], follower(use, "repeat")
    for call in (first, repeat) if repeat else (first,):
        may_be_down = evidence.on_redis and call.degraded is not False and (policy.denies or use.cost > 1)
        if call.outcome == "no" and call.reason not in ("rate", "busy", *["store_down"] * may_be_down):
            yield f"refused as {call.reason}", call
        if call.outcome == "yes" and call.degraded and policy.denies:
            yield "allowed without Redis under deny", call
    if not evidence.calm(first, use.wait):
        return
    for call in use.calls[1:]:
        if not evidence.calm(call) or evidence.era(first.sent, call.received) is None:
            return
        if call.outcome == "no" and call.received + SLACK < first.sent + (ID_LIFE if call is repeat else LEASE):
            yield f"a {call.op} was refused", call


def check(policy, uses, evidence, report):
    for use in uses:
        for what, call in broken_promises(policy, use, evidence):
            report.findings.append(f"{policy.name}: {what}: {call}")
    for limit in policy.limits:
        keys = collections.defaultdict(list)
        for use in uses:
            keys[use.key if limit.keyed else None].append(use)
        for same_key in keys.values():
            KeyCheck(policy, limit, same_key, evidence, report).run()
