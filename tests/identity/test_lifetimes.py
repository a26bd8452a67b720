"""How long keys and claims are believed."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from identity.stand_in import StandInProvider, new_key
from regogate.config import Tls
from regogate.config.identity import IdentityConfig
from regogate.identity import jwks, roster
from regogate.identity.issuer import Issuer, ProviderError
from regogate.identity.jwks import KeySet
from regogate.runtime.serving import listening
from support.certificates import self_signed
from support.pacing import stopped_clock
from support.site import eventually, running_site


async def test_a_gateway_with_no_keys_starts_in_an_outage_and_follows_rotation(tmp_path):
    provider = StandInProvider()
    provider.down = True
    times = {"keys_retry_seconds": 0.05, "keys_refresh_seconds": 0.2, "keys_max_age_seconds": 600}
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(listening(provider.application(), "127.0.0.1", provider.port, drain=0.05))
        site = await stack.enter_async_context(
            running_site(tmp_path, identity=provider.config(**times), principals=None, operators=None)
        )
        assert not site.config.keys_file.exists()

        async def becomes(status, token):
            async def answers():
                return (await site.agent("GET", "/v1/tools", token)).status_code == status

            await eventually(answers)
            site.lab_writes.clear()
            assert (await site.call("lab_note", who=token)).status_code == status
            assert status == 200 or site.lab_writes == []

        await becomes(401, old := provider.agent())
        provider.down = False
        await becomes(200, old)
        provider.keys["next"] = new_key()
        await becomes(200, new := provider.sign(provider.agent_claims(), "next"))
        del provider.keys["rsa"]
        await becomes(401, old)
        provider.down, provider.turned_away = True, 0
        with stopped_clock(jwks) as clock:
            clock.now += 300
            await eventually(lambda: provider.turned_away > 1)  # So one refresh has failed to its end.
            assert (await site.agent("GET", "/v1/tools", new)).status_code == 200
            clock.now += 601
            await becomes(401, new)


async def test_claims_lapse_and_identities_are_bounded(own_site, provider):
    site = await own_site(identity=provider.config(remember_seconds=0.5, max_identities=1))
    with stopped_clock(roster):  # Or it could be forgotten before it has a session.
        call = await site.call("lab_shred", who=provider.agent("first"))
    assert (await site.call("lab_note", who=provider.agent("second"))).status_code == 403
    await asyncio.sleep(0.6)
    assert ((await site.decide(call)).json()["status"], site.lab_writes) == ("denied", [])
    (session,) = (await site.operator("GET", "/v1/sessions")).json()["sessions"]
    await site.operator("DELETE", f"/v1/sessions/{session['id']}")

    async def has_room():
        return (await site.agent("GET", "/v1/tools", provider.agent("second"))).status_code == 200

    await eventually(has_room)


async def test_unknown_key_ids_share_one_fetch_over_tls_that_is_verified(tmp_path):
    provider, files = StandInProvider("https"), self_signed(tmp_path)
    async with listening(provider.application(), "127.0.0.1", provider.port, Tls(**files).context(), drain=0.05):
        async with Issuer(config := IdentityConfig(**provider.config())) as issuer:
            with pytest.raises(ProviderError, match="Certificate"):
                await KeySet(config, issuer).fetch()
        async with Issuer(config := IdentityConfig(**provider.config(ca_file=files["cert_file"]))) as issuer:
            keys = KeySet(config, issuer)
            assert not any(await asyncio.gather(*(keys.find(str(number)) for number in range(50))))
            assert (len(await keys.find("rsa")), provider.fetches) == (1, 1)
