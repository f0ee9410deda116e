"""The admin API, called as the dashboard calls it."""
from urllib.parse import urlencode

from harness import until


class Admin:
    def __init__(self, server, token=None):
        self.server = server
        self.link = server.logged(r"the dashboard is at (\S+)\s")[1]
        self.token = token or self.link.partition("#token=")[2]

    def call(self, path, body=None, **query):
        """It posts if there is a body."""
        return self.server.call(f"/api/{path}?{urlencode(query, doseq=True)}",
                                body.encode() if isinstance(body, str) else body or b"",
                                method="GET" if body is None else "POST", listener="admin",
                                headers=[f"Authorization: Bearer {self.token}"])

    def get(self, path, **query):
        reply = self.call(path, **query)
        assert reply.status == 200, reply.body
        return reply.json

    def edit(self, old, new, path="rules", **query):
        rules = self.get("rules")
        assert old in rules["text"], rules["text"]
        return self.call(path, rules["text"].replace(old, new, 1), version=rules["version"], **query)

    def size(self, policy="hourly"):
        """Of the policy's limit, as a key that is unused has it."""
        return self.server.call(f"/v1/peek/{policy}?user=unused").json["remaining"]

    def await_size(self, size):
        until(lambda: self.size() == size)


def ask(server, policy, times, **attrs):
    return server.call("/v1/batch", [{"policy": policy, "attrs": attrs}] * times).json
