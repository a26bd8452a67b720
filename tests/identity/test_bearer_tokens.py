"""Which tokens are taken, and whom they stand for."""

import base64
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mcp.shared.auth import ProtectedResourceMetadata

from identity.stand_in import AGENTS, CONSOLE, OPERATORS, RSA, new_key, public_jwk
from regogate.config import Config
from regogate.operations.deployment import doctor
from support.site import verdict


def hs256_with_the_public_key(provider):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    parts = ({"alg": "HS256", "kid": "rsa"}, provider.agent_claims())
    body = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    secret = RSA.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    return (body + b"." + encoded(hmac.digest(secret, body, "sha256"))).decode()


def with_its_own_key(provider):
    headers = {"jwk": public_jwk(key := new_key()), "jku": f"{provider.url}/jwks"}
    return provider.sign(provider.agent_claims(), "own", key, headers)


def with_other_claims(provider):
    return f"{provider.agent(tenant='globex').rpartition('.')[0]}.{provider.agent().rpartition('.')[2]}"


BAD = {
    "has expired": lambda p: p.agent(exp=time.time() - 60),
    "not valid yet": lambda p: p.agent(nbf=time.time() + 60),
    "lacks one of": lambda p: p.agent(exp=None),
    "must be numbers": lambda p: p.agent(exp="99999999999"),
    "another issuer": lambda p: p.agent(iss=p.url + "/"),
    "another audience": lambda p: p.agent(aud=OPERATORS),
    "more than one of": lambda p: p.agent(aud=[AGENTS, OPERATORS]),
    "must be signed": lambda p: jwt.encode(p.agent_claims(), None, "none", {"kid": "rsa"}),
    "asymmetric": hs256_with_the_public_key,
    "not one of the provider's": with_its_own_key,
    "signature is wrong": with_other_claims,
    "must name a tenant": lambda p: p.agent(org=None),
    "name a tenant": lambda p: p.agent(tenant="*"),
    "a tenant": lambda p: p.agent(tenant="acme/x"),
    "must be text": lambda p: p.agent(tenant=7),
    "exactly one tenant": lambda p: p.agent(tenant=["acme", "globex"]),
    "a list of texts": lambda p: p.agent(scope={"lab": True}),
    "must be one name": lambda p: p.agent("*"),
}


@pytest.mark.parametrize("reason", BAD)
async def test_a_bad_token_runs_nothing(site, provider, reason):
    response = await site.call("lab_note", who=BAD[reason](provider))
    assert (response.status_code, site.lab_writes) == (401, [])
    assert reason in response.json()["error"]["message"]


async def test_a_lone_key_needs_no_id_and_a_refused_token_is_called_invalid(site, provider):
    assert (await site.agent("GET", "/v1/tools", jwt.encode(provider.agent_claims(), RSA, "RS256"))).status_code == 200
    refusal = await site.agent("GET", "/v1/tools", provider.agent(exp=5))
    assert refusal.headers["WWW-Authenticate"].startswith('Bearer error="invalid_token", resource_metadata=')


async def test_permissions_come_from_the_token_in_hand(site, provider):
    wide, narrow = provider.agent(scope=["lab"]), provider.agent(scope="* openid")
    assert verdict(await site.call("lab_note", who=wide, text="a"))[1] == "succeeded"
    assert verdict(await site.call("lab_note", who=narrow, text="b"))[2] == ["unknown_tool"]
    assert len(site.lab_writes) == 1


async def test_a_claim_poses_neither_as_the_config_s_principal_nor_as_another_tenant_s(site, provider):
    call = await site.call("lab_note", who=provider.agent("acme"))
    assert (await site.records(call))[0]["principal"] == "agent/acme/acme"
    assert (await site.collect(call, provider.agent("acme"))).status_code == 200
    for stranger in ("acme", provider.agent("acme", "globex")):
        assert (await site.collect(call, stranger)).status_code == 404


async def test_the_operator_port_takes_only_its_own_tokens(site, provider):
    async def status(token):
        return (await site.operator("GET", "/v1/audit", token)).status_code

    assert await status(provider.operator("auditor-1", ["platform"])) == 200
    assert await status(provider.operator("operator")) == 403
    for changes in ({"aud": AGENTS}, {"aud": CONSOLE}, {"aud": [AGENTS, OPERATORS]}, {"orgs": "*"}, {"orgs": None}):
        assert await status(provider.operator("auditor-1", ["platform"], **changes)) == 401
    assert await status(provider.operator("auditor-2", ["auditor"])) == 401
    assert await status(provider.operator("auditor-2", ["platform"], name="auditor-1")) == 401


async def test_a_seen_principal_can_be_frozen_and_given_a_session(site, provider):
    token, scope = provider.agent("icy"), {"principal": "agent/acme/icy"}
    assert (await site.operator("POST", "/v1/freeze", json=scope)).status_code == 404
    await site.agent("GET", "/v1/tools", token)
    session = await site.session(**scope)
    assert verdict(await site.call("lab_note", who=session["key"]))[1] == "succeeded"
    await site.operator("POST", "/v1/freeze", json=scope)
    assert verdict(await site.call("lab_note", who=token, text="b"))[2] == ["frozen"]
    await site.agent("GET", "/v1/tools", provider.agent("icy", scope=""))
    assert verdict(await site.call("lab_note", who=session["key"]))[2] == ["unknown_tool"]
    assert len(site.lab_writes) == 1


@pytest.mark.parametrize(("route", "resource"), [("/mcp", "/mcp"), ("/v1/calls", "")])
async def test_a_401_leads_to_metadata_that_the_mcp_sdk_reads(site, provider, route, resource):
    base = site.config.agent_port.url
    url = f"{base}/.well-known/oauth-protected-resource{resource}"
    challenge = (await site.http.post(base + route)).headers["WWW-Authenticate"]
    assert challenge == f'Bearer resource_metadata="{url}", scope="lab"'
    metadata = ProtectedResourceMetadata.model_validate_json((await site.http.get(url)).content)
    assert str(metadata.resource).rstrip("/") == base + resource
    assert [str(server).rstrip("/") for server in metadata.authorization_servers] == [provider.url]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"agents": {"audience": OPERATORS, "tenant": "acme"}}, "must all differ"),
        ({"console": {"client_id": AGENTS}}, "must all differ"),
        ({"agents": {"audience": AGENTS}}, "either `tenant_claim`"),
        ({"subject_claim": None}, "give `subject_claim`"),
        ({"jwks_url": "http://idp.example/jwks"}, "only on loopback"),
    ],
)
def test_an_unsafe_config_is_refused(provider, changes, problem):
    with pytest.raises(ValueError, match=problem):
        Config.model_validate({"identity": provider.config(**changes)})


async def test_doctor_checks_the_provider(site):
    assert [level for level, _ in await doctor._identity(site.config)] == ["ok", "ok"]
