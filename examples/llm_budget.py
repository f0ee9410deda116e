#!/usr/bin/env python3
"""An LLM budget: requests, tokens and concurrent streams for each tenant, over the HTTP API.

Nobody knows what a call costs until it ends. So charge an estimate first, and settle after. The rules are
llm_budget.yaml.
"""
import asyncio

from stage import Connection, Stage


class Tenant:
    def __init__(self, weir: Connection, name: str) -> None:
        self.weir, self.name = weir, name

    async def begin(self, estimate: int) -> str | None:
        """Charges a request, a stream and the estimate, or none of them. Gives the ticket."""
        answer = (await self.weir.post(f"/v1/acquire/chat?tenant={self.name}&costs.tokens={estimate}")).json()
        if not answer["allowed"]:
            print(f"  {self.name}: refused by `{answer['limit']}` ({answer['reason']})")
            return None
        return str(answer["ticket"])

    async def settle(self, ticket: str, used: int) -> None:
        """Frees the stream, and puts the real cost in place of the estimate."""
        await self.weir.post(f"/v1/release?ticket={ticket}&costs.tokens={used}")

    async def chat_until_refused(self, estimate: int, used: int) -> None:
        calls = 0
        while ticket := await self.begin(estimate):
            await self.settle(ticket, used)  # the call to the model goes before this
            calls += 1
        print(f"  {self.name}: {calls} calls used {calls * used} tokens")


async def main(port: int) -> None:
    async with Connection(port) as weir:
        print("Estimates of 4000 would allow 2 calls, but each is settled at 1000")
        await Tenant(weir, "acme").chat_until_refused(estimate=4000, used=1000)

        print("An estimate that was too low is made up afterwards, even into debt")
        await Tenant(weir, "globex").chat_until_refused(estimate=100, used=6000)

        print("Small calls run out of requests first")
        await Tenant(weir, "initech").chat_until_refused(estimate=10, used=10)

        print("A fifth stream has to wait for one of four to end")
        hooli = Tenant(weir, "hooli")
        tickets = [ticket for _ in range(5) if (ticket := await hooli.begin(2000))]
        await hooli.settle(tickets[0], used=0)
        print(f"  hooli: {len(tickets)} streams began, and one was cancelled at no cost")
        if await hooli.begin(4000):
            print("  hooli: another began, with the tokens that came back")


if __name__ == "__main__":
    with Stage() as stage:
        asyncio.run(main(stage.weir("llm_budget.yaml", "--http")))
