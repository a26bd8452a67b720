"""The hook against stand-ins for a gateway that answers badly, or from behind a proxy or TLS."""

import asyncio
import ssl
from contextlib import asynccontextmanager

import pytest

from hooks.rig import Events
from regogate.edges.hooks import Stop
from regogate.edges.hooks.connection import Connection
from support.certificates import self_signed

PERMIT = b'{"id": "act_1", "status": "permitted"}'


def answer(body, status=200):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


@asynccontextmanager
async def answering(raw, tls=None):
    async def serve(reader, writer):
        await reader.read(2**20)
        if raw is None:
            await reader.read()
        writer.write(raw or b"")
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)
    yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    server.close()


async def ask(url, *more):
    return await asyncio.to_thread(Connection(url, "key", *more).request, "/v1/permits", {})


@pytest.mark.parametrize(
    "raw",
    [b"", b"garbage", answer(b"<html>"), answer(b"[]"), answer(PERMIT)[:-1], answer(PERMIT, 500), answer(PERMIT, 302)],
)
async def test_a_garbled_answer_is_an_error(raw):
    async with answering(raw) as url:
        with pytest.raises(Stop, match="is not a gateway's"):
            await ask(url)


async def test_only_a_permit_in_time_lets_a_tool_run(tmp_path):
    async def code_for(raw, *options):
        async with answering(raw) as url:
            agent = Events(tmp_path, url, "key")
            return (await agent.send(agent.before(), *options))[0]

    others = (PERMIT.replace(b"permitted", b"succeeded"), b'{"status": "permitted"}', b"{}")
    asked = [
        code_for(answer(PERMIT)),
        code_for(None, "--deadline", "0.5"),
        *(code_for(answer(each)) for each in others),
    ]
    assert await asyncio.gather(*asked) == [0, 2, 2, 2, 2]


async def test_an_answer_in_chunks_is_read_over_tls_only_with_a_trusted_certificate(tmp_path):
    files, tls = self_signed(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files["cert_file"], files["key_file"])
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in (PERMIT[:20], PERMIT[20:], b""))
    async with answering(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks, tls) as url:
        assert (await ask(url, files["cert_file"]))["status"] == "permitted"
        with pytest.raises(Stop, match="CERTIFICATE_VERIFY_FAILED"):
            await ask(url)


@pytest.mark.parametrize(("url", "key"), [("ftp://a", "key"), ("http://a/\r\nX: y", "key"), ("http://a", "k\r\nX: y")])
def test_a_url_or_key_cannot_add_a_header(url, key):
    with pytest.raises(Stop):
        Connection(url, key)
