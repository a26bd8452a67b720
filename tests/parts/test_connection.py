"""Whom an executor trusts with its credential."""

import hashlib
import ssl
from pathlib import Path

import pytest
from aiohttp import web
from pydantic import ValidationError

from regogate.executor import Failed, HttpSettings, send_once
from regogate.runtime.serving import listening
from regogate_agents.demo.ports import free_port
from support.certificates import self_signed


@pytest.fixture
async def appliance(tmp_path):
    files, seen = self_signed(tmp_path), []
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(files["cert_file"], files["key_file"])

    async def answer(request):
        seen.append(request.path)
        return web.Response()

    app = web.Application()
    app.router.add_get("/", answer)
    async with listening(app, "127.0.0.1", 0, context, drain=0.05) as port:
        yield port, files["cert_file"], seen


async def status(**settings):
    async with HttpSettings(**settings).client() as http:
        return (await send_once(http, http.build_request("GET", "/"), "The appliance")).status_code


async def test_a_ca_file_needs_the_right_name_and_a_pin_needs_none(appliance):
    port, certificate, _ = appliance
    printed = hashlib.sha256(ssl.PEM_cert_to_DER_cert(Path(certificate).read_text())).digest().hex(":").upper()
    assert await status(url=f"https://127.0.0.1:{port}", ca_file=certificate) == 200
    assert await status(url=f"https://localhost:{port}", certificate_sha256=f"sha256 Fingerprint={printed}") == 200
    with pytest.raises(Failed, match="not trusted"):
        await status(url=f"https://localhost:{port}", ca_file=certificate)


@pytest.mark.parametrize("trust", [{}, {"certificate_sha256": "ab" * 32}])
async def test_a_stranger_gets_no_request(appliance, trust):
    port, _, seen = appliance
    with pytest.raises(Failed) as refused:
        await status(url=f"https://127.0.0.1:{port}", **trust)
    assert (refused.value.reason.code, seen) == ("backend_untrusted", [])


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"url": "http://firewall.example"}, "must be https"),
        ({"url": "https://root:secret@firewall.example"}, "no user name"),
        ({"url": "https://firewall.example", "certificate_sha256": "ab" * 20}, "64 hex digits"),
        ({"url": "https://firewall.example", "certificate_sha256": "ab" * 32, "ca_file": "ca.pem"}, "not both"),
        ({"url": "http://127.0.0.1", "ca_file": "ca.pem"}, "check nothing"),
        ({"url": "https://firewall.example", "verify": False}, "Extra inputs"),
    ],
)
def test_settings_that_would_expose_the_credential_are_refused(settings, said):
    with pytest.raises(ValidationError, match=said):
        HttpSettings(**settings)


async def test_a_proxy_in_the_environment_never_gets_a_plain_request(monkeypatch):
    app = web.Application()
    async with listening(app, "127.0.0.1", 0, drain=0.05) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(Failed, match="can't be reached"):
            await status(url=f"http://127.0.0.1:{free_port()}")
