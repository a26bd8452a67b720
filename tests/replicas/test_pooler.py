"""The store through a real PgBouncer."""

import asyncio
import os
import subprocess
from contextlib import contextmanager

import psycopg
import pytest

from regogate.ledger.store.postgres import Postgres
from regogate.protocol.errors import SetupError
from regogate_agents.demo.ports import free_port
from support.commands import wait_for
from support.site import running_site, verdict

pytestmark = pytest.mark.full


@contextmanager
def pooled(postgres, mode):
    """Yield a new database's URL behind a pooler that has fewer connections than a gateway."""
    name, port = postgres.new_database().rpartition("/")[2], free_port()
    config = postgres.folder / f"{name}.ini"
    config.write_text(
        f"[databases]\n{name} = host=127.0.0.1 port={postgres.port} user=regogate\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = {mode}\ndefault_pool_size = {5 if mode == 'session' else 2}\nserver_round_robin = 1\n"
    )
    url = f"postgresql://regogate@127.0.0.1:{port}/{name}"

    def answers():
        try:
            psycopg.connect(url).close()
        except psycopg.OperationalError:
            return False
        return True

    command = ["/usr/sbin/pgbouncer", "--quiet", *["--user", "nobody"] * (os.geteuid() == 0), config]
    with subprocess.Popen(command, env={}) as process:
        try:
            wait_for(answers)
            yield url
        finally:
            process.kill()


@pytest.mark.parametrize("mode", ["transaction", "session"])
async def test_calls_approvals_and_searches_work_and_leave_no_setting_behind(postgres_server, tmp_path, mode):
    with pooled(postgres_server, mode) as url:
        async with running_site(tmp_path, store={"url": url}) as site:
            for turn in range(8):
                texts = [f"user{turn}.{each}@example.com" for each in range(10)]
                done = await asyncio.gather(*(site.call("lab_note", text=text) for text in texts))
                assert [verdict(each)[1] for each in done] == ["succeeded"] * 10
                held = await site.call("lab_notify", to=texts[0])
                assert verdict(await site.decide(held))[1] == "succeeded"
                assert len(await site.records(value=texts[1])) == 2
            assert len(site.lab_writes) == 88
            with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
                assert {other.execute("SHOW enable_seqscan").fetchone() for _ in range(4)} == {("on",)}


def test_statement_mode_is_refused_at_the_start(postgres_server):
    with pooled(postgres_server, "statement") as url, pytest.raises(SetupError, match="statement pooling mode"):
        Postgres(url, None).writer().__enter__()
