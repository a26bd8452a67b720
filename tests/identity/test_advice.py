"""What doctor and the audit log say about the `identity` section."""

import pytest

from identity.stand_in import AGENTS, OPERATORS
from regogate.config.identity import IdentityConfig
from regogate.operations.deployment import doctor

KEYCLOAK, GOOGLE = "https://login.example.com/realms/main", "https://accounts.google.com"
BY_CLAIM, BY_GROUP = {"audience": AGENTS, "tenant": "acme"}, {"audience": OPERATORS, "tenants": ["acme"]}
BY_GROUP |= {"roles": {"finance": ["approver"]}}


async def warnings(check, site, provider, **identity):
    identity = IdentityConfig(**provider.config(jwks_url=f"{provider.url}/jwks", **identity))
    notes = await check(site.config.model_copy(update={"identity": identity}))
    return [message for level, message in notes if level == "warning"]


async def test_doctor_warns_of_permissions_that_open_nothing_to_a_listed_subject(site, provider):
    subjects = {
        "fine": {"tenant": "acme", "permissions": ["lab"]},
        "typo": {"tenant": "acme", "permissions": ["labb"]},
        "lost": {"permissions": ["lab"]},
    }
    unknown = "the subject typo holds the permission labb, which no pinned tool asks for"
    unserved = "the subject lost can't use lab, since executors.lab.tenants lacks default"
    for more, expected in (({}, [unknown, unserved]), ({"tenant_claim": "org"}, [unknown])):
        said = await warnings(doctor._tools, site, provider, agents={"audience": AGENTS, "subjects": subjects} | more)
        assert [each for each in said if each.startswith("the subject")] == expected


async def test_doctor_warns_of_misspelt_roles_of_subjects_and_groups(site, provider):
    operators = BY_GROUP | {"roles": {"it": ["admins"]}, "subjects": {"dana": {"roles": ["aprover", "legal"]}}}
    assert [each for each in await warnings(doctor._keys, site, provider, operators=operators) if "role" in each] == [
        "the subject dana has the role aprover; did you mean approver?",
        "the group it has the role admins; did you mean admin?",
    ]


@pytest.mark.parametrize(
    ("issuer", "agents", "operators", "named"),
    [
        (KEYCLOAK, {}, BY_GROUP, ["identity.agents.clients", "identity.operators.clients"]),
        (KEYCLOAK, {"clients": ["bot"]}, BY_GROUP, ["identity.operators.clients"]),
        (KEYCLOAK, {"clients": ["bot"]}, BY_GROUP | {"clients": ["desk"]}, []),
        (KEYCLOAK, {}, None, []),
        ("https://login.example.com", {}, BY_GROUP, []),
        (GOOGLE, {}, None, ["identity.agents.permissions_claim"]),
        (GOOGLE, {"subjects": {"1": {}}, "permissions_claim": "hd"}, None, ["identity.agents.permissions_claim"]),
        (GOOGLE, {"subjects": {"1": {}}}, None, []),
    ],
)
async def test_doctor_warns_of_a_port_that_is_open_to_too_many(site, provider, issuer, agents, operators, named):
    said = await warnings(
        doctor._identity, site, provider, issuer=issuer, agents=BY_CLAIM | agents, operators=operators
    )
    assert [each.split()[-1] for each in said] == named


async def test_the_record_of_a_missing_permission_names_its_source(own_site, provider):
    agents = BY_CLAIM | {"permissions_claim": "scp", "subjects": {"listed": {}}}
    site = await own_site(identity=provider.config(agents=agents))
    for who, source in {
        provider.agent("listed", scp="lab"): "its entry in identity.agents.subjects",
        provider.agent("other", scp=""): "its token's claim `scp` (identity.agents.permissions_claim)",
        "reader": "principals.reader.permissions",
    }.items():
        (record,) = await site.records(await site.call("lab_note", who=who))
        assert record["detail"] == f"the tool exists, but {source} lacks lab"
    assert site.lab_writes == []
