"""The API's own tests again, with the counts in Redis."""
import test_api
import test_protocol
import test_waiting
from redis_harness import RedisTest
from redis_servers import Cluster


class OnCluster(RedisTest):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster(cls.addClassCleanup)

    def open_store(self):
        return self.cluster.url


class Api(RedisTest, test_api.Api):
    # These are about the memory store's table.
    test_a_full_store_forgives_nobody = test_an_idle_server_reclaims_keys = None


class ClusterApi(OnCluster, Api):
    pass


class Waiting(RedisTest, test_waiting.Waiting):
    def serve_with_slot_taken(self, *flags):
        self.redis("FLUSHALL")  # a test may start over
        return super().serve_with_slot_taken(*flags)


class Protocol(test_protocol.Protocol, RedisTest):
    pass
