"""The deployments that run side by side, and the faults that befall each. The nodes named `steady` are never
killed, so that their memory means something."""
import contextlib
import shutil
import signal
import time

from harness import until
from history import Fault, Recorder, now
from nodes import Program, Server
from redis_servers import Redis, RedisError, Relay, Sentinels
from workload import EDITIONS


class World:
    callers = 3  # for each node
    on_redis = True

    def __init__(self, cleanup, folder, random, tempo):
        self.cleanup, self.folder, self.random, self.tempo = cleanup, folder, random, tempo
        folder.mkdir()
        self.recorder = Recorder(cleanup, folder)
        self.reloads = 0
        self.nodes = self.build()
        self.mortals = [node for node in self.nodes if not node.name.startswith("steady")]
        with self.fault("start", self.nodes):
            for node in self.nodes:
                node.start()

    def run(self, stop):
        """Deals the faults from a shuffled deck, so that each comes in every round."""
        while True:
            for fault in self.random.sample(self.faults, len(self.faults)):
                if stop.wait(self.random.uniform(*self.tempo.between)):
                    return
                fault(self)
                self.await_recovery()

    def await_recovery(self):
        for node in self.nodes if self.on_redis else ():
            until(node.connected)

    @contextlib.contextmanager
    def fault(self, kind, nodes, loses_data=False):
        began = now()
        yield
        self.recorder.write("faults", Fault(kind, began, now(), [node.name for node in nodes], loses_data))

    def linger(self, may_reload=False):
        length = self.random.uniform(*self.tempo.lasting)
        time.sleep(length / 2)
        if may_reload and self.random.random() < 0.3:
            self.reload()
        time.sleep(length / 2)

    def reload(self):
        self.reloads += 1
        edition = EDITIONS[self.reloads % 2]
        with self.fault("reload", []):
            for node in self.nodes:
                node.write_rules(edition)
                node.reload(edition)

    def restart(self, kind, node, how):
        with self.fault(kind, [node], loses_data=how == signal.SIGKILL and not self.on_redis):
            node.end(how)
            self.linger()
            node.start()

    def kill_node(self):
        self.restart("node killed", self.random.choice(self.mortals), signal.SIGKILL)

    def stop_node(self):
        self.restart("node stopped", self.random.choice([node for node in self.mortals if node.graceful]),
                     signal.SIGTERM)

    def freeze_node(self):
        node = self.random.choice(self.nodes)
        with self.fault("node frozen", [node]):
            node.signal(signal.SIGSTOP)
            self.linger()
            node.signal(signal.SIGCONT)


class SteadyMemory(World):
    on_redis = False
    callers = 9
    pause = 0.06
    faults = World.reload, World.freeze_node

    def build(self):
        return [Server(self, "steady_server", "memory")]


class Memory(SteadyMemory):
    faults = World.reload, World.kill_node, World.stop_node, World.stop_node

    def build(self):
        return [Server(self, "server", "memory")]


class OneRedis(World):
    pause = 0.11

    def build(self):
        # It writes each change before it replies, so a kill loses nothing.
        self.redis = Redis(self.cleanup, "appendonly yes", "appendfsync no", "auto-aof-rewrite-min-size 4mb")

        def relayed(kind, name, weight):
            relay = Relay(self.cleanup, self.redis)
            return kind(self, name, relay.url, weight, relay)
        programs = [Program(self, "steady_program", self.redis.url), relayed(Program, "program", 2)]
        return [relayed(Server, "steady_server", 1), relayed(Server, "server", 2),
                Server(self, "direct_server", self.redis.url), *programs]

    def partition(self, kind, loses_calls):
        relayed = [node for node in self.nodes if node.relay]
        nodes = self.random.sample(relayed, self.random.randint(1, len(relayed)))
        with self.fault(kind, nodes):
            for node in nodes:
                node.relay.loses_calls, node.relay.loses_replies = loses_calls, True
            self.linger(may_reload=True)
            for node in nodes:
                node.relay.loses_calls = node.relay.loses_replies = False

    def cut_off(self):
        self.partition("cut off", loses_calls=True)

    def lose_replies(self):
        self.partition("replies lost", loses_calls=False)

    def kill_redis(self, loses_data=False):
        with self.fault("Redis emptied" if loses_data else "Redis killed", self.nodes, loses_data):
            self.redis.kill()
            self.linger(may_reload=True)
            if loses_data:
                shutil.rmtree(self.redis.folder / "appendonlydir")
            self.redis.start()

    def empty_redis(self):
        self.kill_redis(loses_data=True)

    def freeze_redis(self):
        with self.fault("Redis frozen", self.nodes):
            self.redis.freeze()
            self.linger(may_reload=True)
            self.redis.thaw()

    def flush_scripts(self):
        with self.fault("scripts flushed", []):
            self.redis("SCRIPT", "FLUSH")

    def close_connections(self):
        with self.fault("connections closed", self.nodes):
            for kind in "normal", "pubsub":
                self.redis("CLIENT", "KILL", "TYPE", kind)

    faults = (World.reload, World.kill_node, World.stop_node, World.freeze_node, cut_off, lose_replies, kill_redis,
              empty_redis, freeze_redis, flush_scripts, close_connections)


class BehindSentinels(World):
    """Not for a starved machine, on which the Sentinels would fail over by themselves."""
    pause = 0.15

    def build(self):
        self.group = Sentinels(self.cleanup)
        url = self.group.url
        return [Server(self, "steady_server", url, 2), Server(self, "server", url),
                Program(self, "steady_program", url)]

    def promoted(self):
        addresses = [each("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main") for each in self.group.sentinels]
        return all(int(port) == self.group.replica.port for _, port in addresses)

    def swap_roles(self):
        group = self.group
        group.primary, group.replica = group.replica, group.primary
        group.replica("REPLICAOF", "127.0.0.1", group.primary.port)
        group.replica.await_copy_of(group.primary)

    def kill_primary(self):
        with self.fault("primary killed", self.nodes, loses_data=True):
            self.group.primary.kill()
            until(self.promoted)
            self.await_recovery()
            self.group.primary.start()
            self.swap_roles()

    def fail_over(self):
        def begun():
            with contextlib.suppress(RedisError):
                return self.group.sentinels[0]("SENTINEL", "FAILOVER", "main")
        with self.fault("SENTINEL FAILOVER", self.nodes, loses_data=True):
            until(begun)
            until(self.promoted)
            self.linger()
            self.swap_roles()

    faults = World.reload, World.kill_node, World.stop_node, World.freeze_node, kill_primary, fail_over
