"""What the calls on one key of one limit certainly charged, and what they may have."""
import bisect
import collections
import math

from meters import Charge
from workload import LEASE, TIMEOUT

SLACK = 0.001  # between the clocks of different processes
STALENESS = 0.1  # of a remembered refusal, and of a prefetched permit
PLACE_LIFE = 2  # of a node's place in a key's queue
TIME_TO_PAY = 1  # a payment that has just begun in the background can be overtaken
LONGEST_HOLD = 2 * LEASE + TIMEOUT  # a slot or a renewal that is heard of late has its whole lease again


def follower(use, op):
    return next((call for call in use.calls if call.op == op), None)


def is_freed(use):
    return use.calls[-1].op == "release" and use.calls[-1].outcome == "yes"


class Charges:
    def __init__(self, policy, limit, uses, evidence):
        self.policy, self.limit, self.uses, self.evidence = policy, limit, uses, evidence
        self.slots = limit.algorithm == "concurrency"
        self.staleness = STALENESS if evidence.on_redis else 0
        self.prefetched = limit.prefetch and evidence.on_redis
        self.grants = collections.defaultdict(list)
        for call in sorted((use.calls[0] for use in uses), key=lambda call: call.sent):
            if call.outcome == "yes" and evidence.by_store(call):
                self.grants[call.life].append(call)

    def cost(self, use):
        return 1 if self.slots else use.cost

    def succeeded(self, call):
        return call is not None and call.outcome == "yes" and self.evidence.calm(call)

    def certain(self, use):
        """Of an acquire that was allowed."""
        first, renewal, release = use.calls[0], follower(use, "renew"), follower(use, "release")
        leased = renewal.sent if self.succeeded(renewal) and self.evidence.by_store(first) else first.sent
        until = min(leased + LEASE, release.sent if release else math.inf)
        amount = use.real_cost if self.policy.settles and release else self.cost(use)
        return Charge(first.sent - SLACK, first.received + SLACK, amount, until - SLACK, call=first)

    def certain_on_node(self, life):
        """It may never hear of a renewal, or learn from one that Redis has lost the ticket."""
        for use in self.uses:
            if use.calls[0].life == life and use.calls[0].outcome == "yes":
                until = min([use.calls[0].sent + LEASE] + [call.sent for call in use.calls[1:]])
                yield self.certain(use)._replace(until=until - SLACK)

    def paid_by(self, call):
        """A node pays for what it granted alone before its next decision on that key, or never. The decision after
        that one shows that the payment was not turned back."""
        grants = self.grants[call.life]
        later = grants[bisect.bisect(grants, call.received, key=lambda grant: grant.sent):][:10]
        after_next = next((grant.received for grant in later if grant.sent > later[0].received), math.inf)
        return min(after_next + TIME_TO_PAY, self.evidence.deaths[call.life] + TIMEOUT)

    def repaid(self):
        """What nodes granted alone and certainly told Redis of: not in flight, and with no call lost since."""
        for use in self.uses:
            first = use.calls[0]
            if first.outcome != "yes" or not first.degraded:
                continue
            paid = self.paid_by(first)
            if (self.evidence.stretch("away", first.life, first.sent, first.received)
                    and self.evidence.unchanged(first.life, first.sent, paid, "errors", "share")):
                yield self.certain(use)._replace(latest=paid)

    def possible_in_store(self):
        """Both as (what may have been spent, what may have been held for a time)."""
        spent, held = [], list(self.waiters(self.uses))
        for use in self.uses:
            first = use.calls[0]
            if self.slots:
                held += self.slots_in_store(use)
            elif refunded := self.refunded(use):
                spent.append(Charge(first.sent - SLACK, first.received + SLACK, use.real_cost))
                held.append(self.hold(first, use.cost - use.real_cost, refunded.received))
            else:
                spent += self.spent_in_store(use)
        return spent, held

    def possible_on_node(self, life):
        own = [use for use in self.uses if any(call.life == life for call in use.calls)]
        spent, held = [], list(self.waiters(own))
        for use in own:
            for call in use.calls:
                if call.life != life or call.op not in ("acquire", "repeat") or call.outcome == "no":
                    continue
                if not self.slots:
                    spent.append(Charge(call.sent - SLACK, call.received + SLACK, use.cost))
                    continue
                last = use.calls[-1]
                freed_here = is_freed(use) and last.life == life
                held.append(self.hold(call, 1, last.received + (0 if freed_here else LONGEST_HOLD)))
        return spent, held

    def hold(self, call, amount, until):
        return Charge(call.sent - SLACK, call.sent - SLACK, amount, until + self.staleness + SLACK)

    def waiters(self, uses):
        """Others leave them room. A node's one place in Redis's queue may outlast its waiters, whose cost is 1."""
        kept_until = collections.defaultdict(float)
        for call in sorted((use.calls[0] for use in uses if use.wait), key=lambda call: call.sent):
            yield self.hold(call, 1, call.received)
            start, end = max(call.received, kept_until[call.life]), call.received + PLACE_LIFE
            if self.evidence.on_redis and start < end:
                kept_until[call.life] = end
                yield self.hold(call._replace(sent=start), 1, end)

    def undisturbed(self, use, horizon):
        """Each of its calls went well, and the store did not go back to an earlier state while that matters."""
        first, last = use.calls[0], use.calls[-1]
        return (self.evidence.calm(first, use.wait) and all(map(self.evidence.calm, use.calls[1:]))
                and self.evidence.era(first.sent, last.received + horizon) is not None)

    def refunded(self, use):
        release = self.policy.settles and follower(use, "release")
        return release and release.outcome == "yes" and self.undisturbed(use, self.limit.period) and release

    def tries_in_doubt(self, use):
        """A waiter asks again and again, and any try whose reply was lost may have been charged."""
        return self.limit.size(1) if use.wait and not self.evidence.calm(use.calls[0], use.wait) else 0

    def spent_in_store(self, use):
        first = use.calls[0]
        if tries := self.tries_in_doubt(use):
            yield Charge(first.sent - SLACK, first.received + TIMEOUT, tries)
        for call in use.calls:
            if call.op not in ("acquire", "repeat") or call.op == "repeat" and self.undisturbed(use, 0):
                continue
            if not self.evidence.by_store(call):
                latest = call.received + TIMEOUT if call.outcome == "no" else self.paid_by(call)
                yield Charge(call.sent - SLACK, max(latest, call.received + TIMEOUT), use.cost)
            elif call.outcome == "yes":
                yield Charge(call.sent - SLACK, call.received + SLACK, use.cost)

    def slots_in_store(self, use):
        first, last = use.calls[0], use.calls[-1]
        tries = self.tries_in_doubt(use)
        if first.outcome == "no" and self.evidence.by_store(first) and not tries:
            return []
        renews_itself = use.permit and last.received - first.sent > LEASE / 3
        if renews_itself or not self.undisturbed(use, LEASE):
            return [self.hold(first, 1 + tries, last.received + LONGEST_HOLD)]
        return [self.hold(first, 1, last.received + (0 if is_freed(use) else LEASE))]
