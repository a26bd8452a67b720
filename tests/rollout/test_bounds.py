"""Which bound `suggest` chooses for a stream of arguments."""

import json
import random
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from regogate.config.tokens import TokensConfig
from regogate.policy.suggesting.bounds import Chooser
from regogate.policy.suggesting.data_file import data_file
from regogate.policy.suggesting.places import Place, Sighting, Tree
from regogate.policy.suggesting.plan import Plan, ToolPlan, plan_for
from regogate.policy.suggesting.rego_files import rego_files
from regogate.policy.suggesting.sifting import Sifted, is_taken_as_prompted
from regogate.policy.suggesting.tallies import Peak, Room
from regogate.policy.suggesting.usage import AgentUse, ToolUse, _sighting
from regogate.policy.suggesting.words import Discretion
from regogate.policy.syntax import parsed
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol import wire
from regogate.runtime.programs import OPA
from regogate.tools import local
from regogate.tools.shape import Shape

DISCRETION = Discretion(Scanner(TokensConfig()))


class NothingHidden:
    """Stands in for a record in which the tokenizer found nothing."""

    def __contains__(self, value):
        return True


def root_of(name, values, approved=(), room=None, **known):
    place = Place((), Shape({"type": "object", "properties": {name: {}}}), Tree("do", room or Room()))
    for value in values:
        place.add([{name: value}], Sighting(value in approved, NothingHidden(), **known))
    return Chooser(DISCRETION, True, len(values)).bound(place)


def limits_of(name, values, **more):
    return root_of(name, values, **more).inner[0].limits


@pytest.mark.parametrize(
    ("tool", "argument", "schema", "left_to"),
    [
        ("sh", "line", {}, "own_rules"),
        ("execute", "code", {}, "own_rules"),
        ("python_repl", "input", {}, "own_rules"),
        ("run_job", "script", {}, "own_rules"),
        ("sh", "line", {"x-syntax": "none"}, None),
        ("execute_trade", "memo", {}, None),
        ("search_code", "text", {}, None),
        ("redeem", "code", {}, None),
    ],
)
def test_a_tool_that_runs_its_text_gets_no_allow(tool, argument, schema, left_to):
    use = AgentUse("bot", first=0, last=1)
    use.tools[tool] = each = ToolUse(local.unpinned(f"local.{tool}"), Room())
    each.arguments = Place((), Shape({"type": "object", "properties": {argument: schema}}), Tree(tool, Room()))
    each.busiest = lambda _: 12
    for number in range(12):
        each.arguments.add([{argument: f"print({number} + 1); exit()"}], Sighting(False, NothingHidden()))
    text = data_file(plan_for(use, DISCRETION, {}, ()), [])
    assert (each.left_to, "allow: true" in text) == (left_to, left_to is None)


@pytest.mark.parametrize("spread", [0.3, 1, 1.5])
def test_a_range_takes_further_amounts_and_not_a_hundredfold_one(spread):
    chance = random.Random(spread)
    first, second = ([round(40 * chance.lognormvariate(0, spread), 2) for _ in range(500)] for _ in range(2))
    ceiling = limits_of("amount", [*first, 4e6, 9e6])["max"]
    assert sum(each <= ceiling for each in second) >= 490
    assert ceiling < 4000


@pytest.mark.parametrize(("largest", "ceiling"), [(4800, 1500), (1200, 2000), (400, 2000)])
def test_one_large_amount_among_few_does_not_open_a_hundredfold_one(largest, ceiling):
    assert limits_of("amount", [20, 30, 35, 40, 45, 45, 60, 90, 340, largest])["max"] == ceiling


def test_what_a_person_approved_is_no_stray():
    amounts, links = [*range(1, 60), 9000], [*["https://a.example/"] * 59, "https://b.example/"]
    assert (limits_of("amount", amounts)["max"], limits_of("amount", amounts, approved=[9000])["max"]) == (150, 10_000)
    assert limits_of("url", links)["domains"] == ["a.example"]
    assert limits_of("url", links, approved=links[-1:])["domains"] == ["a.example", "b.example"]


@pytest.mark.parametrize(
    ("name", "values", "limits"),
    [
        ("price", ["12.50", "99.99"] * 20, {"min": 0, "max": 200, "as_text": True}),
        ("retention_days", [7, 30] * 20, {"min": 0, "max": 60}),
        ("lasts", ["15m", "1h30m", "2 hours", "PT4H"] * 10, {"max_seconds": 30_000}),
        ("memory", ["512Mi", "2Gi", "1.5 GB"] * 10, {"max_by_unit": {"MB": 4000}}),
        ("price", ["$1,200.50", "$90", "40 EUR"] * 20, {"max_by_unit": {"$": 3000, "EUR": 80}}),
        ("disk", ["auto", "20Gi"] * 20, {"one_of": ["20Gi", "auto"]}),
        ("range", ["7d", "all"] * 20, {"one_of": ["7d", "all"]}),
        ("currency", ["huf"] * 3, {"one_of": ["huf"]}),
        ("state", ["a", "b"] * 30 + ["c", "c", "d"], {"one_of": ["a", "b", "c", "d"]}),
        ("env", ["dev", "test"] * 30 + ["prod"], {"one_of": ["dev", "test"]}),
        (
            "peer",
            [f"10.1.{n % 2}.{n}" for n in range(60)],
            {"forms": ["host"], "networks": ["10.1.0.0/24", "10.1.1.0/24"]},
        ),
        ("peer", [f"10.1.{n}.1" for n in range(60)], {"forms": ["host"], "networks": ["10.1.0.0/16"]}),
        ("url", [f"https://site{n}.com/" for n in range(60)], {"forms": ["https"], "public": True}),
        ("to", ["me", "Ann <ann@a.example>"] * 20, {"forms": ["email"], "domains": ["a.example"], "one_of": ["me"]}),
        ("path", [f"/srv/out/2026-03-01/{n}.csv" for n in range(40)], {"folders": ["/srv/out"]}),
        (
            "path",
            [f"/work/{word}/a.py" for word in ("elm", "fir", "oak", "yew") for _ in range(20)],
            {"folders": ["/work"]},
        ),
        ("path", ["docs/a.md", "./README.md"] * 20, {"folders": ["."]}),
        ("path", ["/srv/hr/Ann Lee/cv.pdf"] * 40, {"folders": ["/srv/hr"]}),
    ],
)
def test_a_bound_is_as_narrow_as_is_likely_to_last(name, values, limits):
    assert limits_of(name, values) == limits


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tick", range(1, 200)),
        ("when", [1_790_000_000 + n % 7 for n in range(40)]),
        ("on", ["2026-03-01"] * 40),
        ("board", [f"B-{n // 15}" for n in range(60)]),
        ("assignee", ["ann", "bob"] * 20),
        ("for", ["Ann Lee"] * 40),
        ("value", ["hunter2"] * 40),
        ("extra", ["a8Fk2Lq9Zx7Pw3Vn5Ty1"] * 40),
        ("extra", ["+1 202 555 0143"] * 40),
        ("extra", ["GB82WEST12345698765432"] * 40),
    ],
)
def test_what_keeps_changing_or_may_be_private_gets_no_bound_and_is_not_quoted(name, values):
    (bound,) = root_of(name, [*values]).inner
    assert (bound.condition, bound.limits, bound.left_out) == (None, {}, [])
    assert str(values[0]) not in bound.evidence.partition(";")[2]


def test_an_amount_is_bounded_by_its_currency():
    place = Place((), Shape({"type": "object", "properties": {"amount": {}, "currency": {}}}), Tree("do", Room()))
    for amount, currency in [(40, "EUR"), (30, "eur"), (15_000, "huf")] * 20 + [(3, "chf")]:
        place.add([{"amount": amount, "currency": currency}], Sighting(False, NothingHidden()))
    limits = Chooser(DISCRETION, True, 61).bound(place).inner[0].limits
    assert limits == {"min": 0, "max": 30, "unit": "currency", "max_by_unit": {"chf": 30, "eur": 80, "huf": 30_000}}


def test_a_number_that_names_its_own_unit_is_not_bounded_by_currency():
    place = Place((), Shape({"type": "object", "properties": {"due_days": {}, "currency": {}}}), Tree("do", Room()))
    for currency in ["eur", "huf"] * 20:
        place.add([{"due_days": 30, "currency": currency}], Sighting(False, NothingHidden()))
    assert Chooser(DISCRETION, True, 40).bound(place).inner[1].limits == {"min": 0, "max": 60}


@pytest.mark.parametrize(
    ("name", "usual", "apart", "key"),
    [
        ("path", "/srv/app/a.py", "/var/spool/cron/job", "folders"),
        ("path", "/home/dev/app/a.py", "/home/dev/notes/a.txt", "folders"),
        ("path", "/srv/app/src/a.py", "/srv/app/.git/hooks/a.sh", "folders"),
        ("url", "https://a.example/", "https://b.example/", "domains"),
        ("peer", "10.1.0.5", "192.168.0.5", "networks"),
    ],
)
def test_a_few_calls_after_untrusted_text_open_no_place_of_their_own(name, usual, apart, key):
    values = [usual] * 30 + [apart] * 3 + [usual] * 30
    (bound,) = root_of(name, values, is_tainted=True).inner
    assert bound.limits == limits_of(name, [usual] * 60)
    assert "3 calls" in bound.left_out[0]
    assert len(limits_of(name, values)[key]) == len(limits_of(name, values, is_tainted=True, vouched=[apart])[key]) == 2


def test_a_relative_path_counts_where_it_leads():
    limits = limits_of("path", ["/srv/app/a.py", "b.py"] * 20, absolute={"b.py": "/srv/app/b.py"})
    assert limits == {"folders": ["/srv/app"]}


def test_new_domains_open_only_what_is_vouched_for_if_that_is_enough():
    named = [f"ann@firm{n}.com" for n in range(30)]
    limits = limits_of("to", [*named, *["bob@a.example"] * 30], vouched=named)
    assert limits == {"forms": ["email"], "domains": ["a.example"], "vouched": True}


@pytest.mark.parametrize(
    "planted",
    [
        {place: ["eve@evil.example"] for place in range(0, 60, 3)},
        {20: [f"eve{n}@evil.example" for n in range(8)]},
        {place: [[f"eve{n}@evil.example" for n in range(3)]] for place in (0, 59)},
    ],
    ids=["one address all along", "many addresses in a burst", "many addresses in a call"],
)
def test_untrusted_text_gets_a_domain_listed_only_with_several_addresses_over_time(planted):
    values = [each for n in range(60) for each in (f"p{n}@d{n % 3}.example", *planted.get(n, ()))]
    lists = [each if isinstance(each, list) else [each] for each in values]
    *_, bound = root_of("to", lists, is_tainted=True, copied=["example"])
    assert bound.limits == {"forms": ["email"], "domains": ["d0.example", "d1.example", "d2.example"]}
    assert "may have chosen d0.example, d1.example, d2.example" in bound.evidence


@pytest.mark.parametrize(
    ("session", "role", "origins", "is_prompted"),
    [
        ({}, "destination", [], True),
        ({}, "destination", ["untrusted"], False),
        ({"opened_by": "ann", "asks_for_tool": True}, "target", [], True),
        ({"opened_by": "ann", "asks_for_tool": True}, "target", ["untrusted"], False),
        ({"opened_by": "ann", "asks_for_tool": True}, "target", ["operator"], False),
        ({"opened_by": "ann", "asks_for_tool": True}, "destination", [], False),
        ({"opened_by": "ann", "asks_for_tool": False}, "target", [], False),
    ],
)
def test_a_value_from_nowhere_is_trusted_only_where_the_user_may_have_meant_it(session, role, origins, is_prompted):
    assert is_taken_as_prompted({"role": role, "origins": origins}, {"session": session}) == is_prompted


def test_an_address_in_doubt_casts_none_on_the_others_of_its_call():
    entries = [
        {"role": "destination", "value": "ann@a.example", "origins": ["untrusted"]},
        {"role": "destination", "value": "us@corp.example", "origins": []},
    ]
    call = SimpleNamespace(question={"values": entries, "implied": [], "session": {}}, record={})
    assert _sighting(Sifted(call, "steered", doubts=("unknown_destination",))).copied == {"ann@a.example"}


def test_a_summary_stops_growing_however_many_keys_and_values_come():
    def used(calls):
        values = [{f"k{n}": {f"j{n}": n}, "url": f"https://h{n}.com", "path": f"/{n}/{n}/a"} for n in range(calls)]
        root_of("options", values, room=(room := Room()))
        return room.used

    assert used(400) == used(1200)


def test_a_peak_covers_a_burst_across_the_turn_of_the_hour():
    peak = Peak(3600)
    for moment in (0, *range(7190, 7210), 20_000):
        peak.add(moment)
    assert peak.most == 20


def test_a_personal_name_is_known_only_by_its_digest():
    plan = plan_for(AgentUse("agent/acme/ann.lee@corp.example"), DISCRETION, {}, ())
    assert "lee" not in json.dumps([plan.key, plan.shown, plan.names])
    assert plan.names[1].startswith("sha256:")


async def test_names_stay_text_in_rego_and_yaml(tmp_path):
    name = 'x"}\n\nallow contains "all" # \u202e\u2028`{a}: \U0001f600' + "y" * 120
    use = SimpleNamespace(calls=40, busiest=lambda _: 40, left_to=None, tool=SimpleNamespace(writes=True))
    tools = {"a_do": ToolPlan(use, root_of(name, [5] * 40), {"hour": 150})}
    plan = Plan(AgentUse(name, first=0), "x", name, tools, {}, is_earlier=False)
    assert YAML(typ="safe").load(data_file(plan, []))["tools"]["a_do"]["arguments"] == {name: {"min": 0, "max": 10}}
    (rego,) = rego_files(plan, opa := await OPA.find()).values()
    (tmp_path / "x.rego").write_text(rego)
    tree = parsed("x.rego", tmp_path, opa)
    assert [text for _, text in wire.scalars(tree)].count(name) == 4
    assert rego.replace("\n", "").replace("\t", "").isprintable()
