"""An operator's ways in, and the passing of time."""

import asyncio
import html
import re
from contextlib import asynccontextmanager, contextmanager
from unittest.mock import patch

import httpx
from typer.testing import CliRunner

from console.conftest import Visitor
from regogate.edges.cli import application


async def command(site, *words, who="operator", expect=0):
    """Run `regogate` in this process, which is quicker, and return what it prints or its error."""
    env = {"REGOGATE_CONFIG": str(site.config_path), "REGOGATE_OPERATOR_KEY": site.keys[who]}
    done = await asyncio.to_thread(CliRunner().invoke, application(), words, env=env)
    assert done.exit_code == expect, (done.output, done.exception)
    return done.output or str(done.exception)


@asynccontextmanager
async def browser(site, who):
    async with httpx.AsyncClient(base_url=site.config.operator_port.url, trust_env=False, timeout=60) as client:
        await (visitor := Visitor(site, client)).log_in(who)
        yield visitor


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.raise_for_status().text)).split())


@contextmanager
def later(site, seconds):
    clock, retention = site.gateway.transitions.clock, site.gateway.retention
    source = clock.source
    clock.source = retention.clock = lambda: source() + seconds
    try:
        yield
    finally:
        clock.source = retention.clock = source


async def give_up_on_reports(site):
    with patch.object(site.gateway.recovery, "permit_seconds", 0):
        await site.gateway.recovery.recover()
