"""The load. Each caller has a home node, and records every call that it makes."""
import time

from history import Call, Use, now
from links import BROKEN, Lines
from workload import LEASE, POLICIES


class Caller:
    def __init__(self, world, home, protocol, random):
        self.world, self.home, self.protocol, self.random = world, home, protocol, random
        self.links = {}

    def run(self, stop):
        while not stop.wait(self.random.expovariate(1 / self.world.pause)):
            policy = self.random.choices(POLICIES, [each.visits for each in POLICIES])[0]
            key = str(int(now() / policy.key_life))
            for _ in range(self.random.randint(1, policy.run)):
                if life := self.home.life:
                    self.world.recorder.write(policy.name, self.use(policy, key, life))
        for _, link in self.links.values():
            link.close()

    def use(self, policy, key, life):
        chance = self.random.random
        wait = policy.wait if chance() < 0.5 else 0
        may_be_permit = not (policy.ids or policy.settles or policy.limits[0].algorithm == "leaky_bucket")
        permit = self.protocol is Lines and may_be_permit and (wait > 0 or chance() < 0.5)
        use = Use(key, self.random.randint(1, policy.cost), [], wait, permit=permit)
        request_id = f"{self.random.getrandbits(64):x}" if policy.ids else None

        def acquire(link):
            return link.acquire(policy.name, use, LEASE * policy.settles, request_id)
        ticket = self.call(use, "acquire", self.home, life, acquire).get("ticket")
        if use.calls[0].outcome != "yes":
            return use
        if policy.ids and chance() < 0.5:
            self.call(use, "repeat", *self.any_node(life), acquire)
        if policy.settles:
            use = use._replace(real_cost=self.random.randint(0, use.cost))
        if policy.takes_slot or policy.settles:
            self.work(use, ticket, life, policy.takes_slot)
        return use

    def work(self, use, ticket, life, takes_time):
        """Some jobs are long enough to be renewed, and some tickets are left to their leases."""
        def finish(op, cost=None):
            node = (self.home, life) if use.permit else self.any_node(life)
            self.call(use, op, *node, lambda link: link.finish(op, ticket, cost))
        chance = self.random.random
        time.sleep(takes_time * (LEASE / 2 if chance() < 0.03 else self.random.uniform(0.05, 0.5)))
        if not use.permit and chance() < 0.2:
            finish("renew")
        if use.permit or chance() > 0.03:
            finish("release", use.real_cost)

    def any_node(self, home_life):
        node = self.random.choice(self.world.nodes) if self.random.random() < 0.4 else self.home
        life = node.life
        return (node, life) if life and node is not self.home else (self.home, home_life)

    def link_to(self, node, life):
        if node in self.links and self.links[node][0] is not life:
            self.links.pop(node)[1].close()
        if node not in self.links:
            self.links[node] = life, life.connect(self.protocol if node is self.home else node.protocols[0])
        return self.links[node][1]

    def call(self, use, op, node, life, make):
        sent = now()
        try:
            answer = make(self.link_to(node, life))
        except BROKEN as error:
            answer = {"detail": repr(error)}
            if node in self.links:
                self.links.pop(node)[1].close()
        received = now()
        verdict = answer.get("allowed", answer.get("ok"))
        if verdict is None:
            use.calls.append(Call(op, life.name, sent, received, "unknown", reason=answer["detail"]))
        else:
            use.calls.append(Call(op, life.name, sent, received, "yes" if verdict else "no", answer.get("degraded"),
                                  answer.get("reason") or "", answer.get("limit") or ""))
        return answer
