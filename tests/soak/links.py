"""A caller's connection to a node, in each of its protocols. Answers come back as the HTTP API would give them."""
import json
from urllib.parse import urlencode

from harness import Client
from redis_servers import RedisError, command_bytes, read_reply


def milliseconds(seconds):
    return round(seconds * 1000)


class Http(Client):
    listener = "http"

    def post(self, path, **query):
        return self.call(f"/v1/{path}?{urlencode({k: v for k, v in query.items() if v is not None})}").json

    def acquire(self, policy, use, hold, request_id):
        wait, hold = (f"{milliseconds(time)}ms" if time else None for time in (use.wait, hold))
        return {"degraded": False,
                **self.post(f"acquire/{policy}", k=use.key, cost=use.cost, wait=wait, hold=hold, id=request_id)}

    def finish(self, op, ticket, cost):
        return self.post(op, ticket=ticket, cost=cost)


class Resp(Client):
    listener = "resp"

    def command(self, *words):
        self.send(command_bytes(words))
        try:
            return read_reply(self.stream)
        except RedisError as error:
            return {"detail": str(error)}

    def acquire(self, policy, use, hold, request_id):
        options = {"COST": use.cost, "WAIT": milliseconds(use.wait), "HOLD": milliseconds(hold), "ID": request_id}
        words = [word for name, value in options.items() if value for word in (name, value)]
        reply = self.command("WEIR.ACQUIRE", policy, *words, "ATTRS", "k", use.key)
        names = "allowed", "remaining", "retry_after_ms", "reset_after_ms", "limit", "reason", "ticket"
        return reply if isinstance(reply, dict) else dict(zip(names, reply))

    def finish(self, op, ticket, cost):
        reply = self.command(f"WEIR.{op}", ticket, *([] if cost is None else ["COST", cost]))
        return reply if isinstance(reply, dict) else {"ok": reply}


class Lines(Client):
    """To client.cpp."""
    listener = "lines"

    def line(self, *words):
        self.send(" ".join(str(word) for word in words if word is not None).encode() + b"\n")
        if not (reply := self.stream.readline()):
            raise ConnectionResetError("the program closed the connection")
        return json.loads(reply)

    def acquire(self, policy, use, hold, request_id):
        return self.line("permit" if use.permit else "decide", policy, use.key, use.cost, milliseconds(use.wait),
                         milliseconds(hold), request_id)

    def finish(self, op, ticket, cost):
        return self.line(op, ticket, cost)


# How a connection shows that its process has gone: the harness asserts that an HTTP reply has begun.
BROKEN = OSError, AssertionError, ValueError
