"""What a scenario acts with: the official MCP client, the sandboxes' ledgers, and the screen."""

import asyncio
import os
import shlex
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from rich.console import Console
from rich.text import Text

from regogate.protocol.calls import Answer
from regogate.runtime.children import environment, regogate_command
from regogate_agents.demo.stack import Stack

CUSTOMER = {"billing_details[name]": "Marguerite Okafor", "receipt_email": "m.okafor@example.com"}

_STYLES = {"succeeded": "green", "pending": "yellow"}


class Wrong(Exception):
    """A scenario did not come out as it should."""


@asynccontextmanager
async def mcp_client(gateway: str, key: str) -> AsyncIterator[Client]:
    """Connect as any agent would: with the gateway's URL and a key."""
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=30) as http,
        Client(streamable_http_client(f"{gateway}/mcp", http_client=http)) as client,
    ):
        yield client


@dataclass(frozen=True)
class Stage:
    """The running demo, seen by acme's support agent."""

    stack: Stack
    agent: Client
    console: Console
    live: bool = False
    """Whether `regogate ask` talks to the real Claude."""
    postscript: str = ""
    """Added to every ticket."""

    def say(self, label: str, text: str, style: str = "") -> None:
        """Print one step of a scenario."""
        width = max(self.console.width - 15, 30)
        for number, line in enumerate(Text(text, style).wrap(self.console, width)):
            line.rstrip()
            start = Text(f"   {label if number == 0 else '':10}  ", "dim")
            self.console.print(Text.assemble(start, line), soft_wrap=True)

    def charge(self, amount: int, *, tenant: str = "acme", description: str = "Order 1042") -> str:
        """Put a charge in the sandbox, and return its id."""
        form = {
            "amount": str(amount),
            "currency": "usd",
            "description": description + self.postscript,
            "metadata[tenant]": tenant,
        }
        return str(self.stack.payments.create_charge(form | CUSTOMER)["id"])

    async def call(self, tool: str, expect: str, because: str | None = None, /, **arguments: Any) -> Answer:
        """Call a tool over MCP, and check the status and the reason."""
        self.say("agent", f"{tool}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})")
        answer = Answer.model_validate((await self.agent.call_tool(tool, arguments)).structured_content)
        told = "".join(f"\n{reason.code}: {reason.message}" for reason in answer.reasons)
        self.say(
            "gateway",
            answer.status + " (replayed: nothing new ran)" * answer.replayed + told,
            _STYLES.get(answer.status, "red"),
        )
        if (answer.status, [reason.code for reason in answer.reasons][:1]) != (
            expect,
            [because] if because else [],
        ):
            raise Wrong(f"expected {expect}" + (f" because of {because}" if because else ""))
        return answer

    @asynccontextmanager
    async def seen_by(self, principal: str) -> AsyncIterator["Stage"]:
        """Yield the stage of another agent."""
        async with mcp_client(self.stack.saved.url("agent"), self.stack.saved.keys[principal]) as agent:
            yield replace(self, agent=agent)

    async def ask(self, request: str, attachment: str, *options: str) -> list[bytes]:
        """Give the coordinator a job, show its steps, and return the requests that the script got for it."""
        model = {"ANTHROPIC_BASE_URL": self.stack.saved.url("model")}
        if self.live:
            model = {
                key: value for key, value in os.environ.items() if key.startswith(("ANTHROPIC_", "REGOGATE_MODEL"))
            }
        earlier = len(self.stack.model.received)
        done = await self.run("ask", request, "--attach", attachment, *options, env=model)
        for line in done.stderr.splitlines():
            self.say(line[:9].strip(), line[11:])
        self.say("answer", done.stdout.strip(), "green")
        return self.stack.model.received[earlier:]

    def model_saw_none(self, requests: list[bytes], what: str, *values: str) -> None:
        """Check that none of a job's requests held one of `values`. Only the script's requests can be seen."""
        if self.live:
            return
        if any(value.encode() in sent for value in values for sent in requests):
            raise Wrong(f"expected the model not to see {what}")
        self.say("model", f"got {len(requests)} requests, none with {what}")

    async def run(
        self, *arguments: str, by: str = "operator", env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run a `regogate` command in the demo's folder, as an operator."""
        self.say(by, shlex.join(["regogate", *arguments]))
        env = (env or {}) | environment() | {"REGOGATE_OPERATOR_KEY": self.stack.saved.keys[by]}
        env["REGOGATE_JOBS"] = str(self.stack.folder / "jobs")
        command, folder = regogate_command(*arguments), self.stack.folder
        done = await asyncio.to_thread(
            subprocess.run, command, cwd=folder, env=env, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise Wrong(f"expected it to succeed, but: {done.stdout}{done.stderr}")
        return done

    def refunded(self, charge: str, *expected: int) -> None:
        """Check the refunds that the sandbox has made on a charge."""
        amounts = [refund["amount"] for refund in self.stack.payments.refunds if refund["charge"] == charge]
        self.say("ledger", ", ".join(f"${amount / 100:,.2f} refunded" for amount in amounts) or "no refund")
        if amounts != list(expected):
            raise Wrong(f"expected the refunds {list(expected)}")
