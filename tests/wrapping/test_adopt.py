"""What the config adds to another system's tools, and which of their schemas are taken."""

import pytest

from regogate.catalog import pins
from regogate.catalog.tools import Tool
from regogate.executor import Executor, Foreign, WrapperSettings, adopt

TEXT = {"type": "string"}


def adopted(arguments=None, result=None, /, names=("it",), **rules):
    executor = Executor("app")
    offered = [Foreign(name, "", arguments or {}, result or {}, None) for name in names]
    return executor, adopt(executor, WrapperSettings(tools={"it": rules} if rules else None), offered)


def pinned(*schemas, **rules):
    executor, problems = adopted(*schemas, **rules)
    assert problems == []
    return Tool("app", executor.manifest(), "it", frozenset())


def test_a_mark_stays_off_other_users_of_a_definition():
    reference = {"$ref": "#/$defs/party"}
    schema = {"properties": {"to": reference, "by": reference}, "$defs": {"party": {"properties": {"mail": TEXT}}}}
    parties = pinned(schema, arguments={"to.mail": {"kind": "email"}}).arguments.forms[0].properties
    assert [each.forms[0].member("mail").kinds for each in parties.values()] == [("email",), ()]


def test_an_argument_may_have_a_dot_or_a_keywords_name():
    tool = pinned({"properties": {"a.b": TEXT, "x-id": TEXT, "$ref": TEXT}}, arguments={"a.b": {"kind": "ip"}})
    members = tool.arguments.forms[0].properties
    assert {name: each.kinds for name, each in members.items()} == {"a.b": ("ip",), "x-id": (), "$ref": ()}


def test_undeclared_result_fields_are_marked_inside_a_declared_list():
    tool = pinned(
        {}, {"type": "array", "items": {"type": "object"}}, result={"a": {"kind": "ip"}, "b": {"kind": "mac"}}
    )
    row = tool.result.forms[0].item(0).forms[0]
    assert (row.member("a").kinds, row.member("b").kinds) == (("ip",), ("mac",))


def test_a_result_gains_no_trust_from_its_own_schema_and_may_refer_elsewhere():
    tool = pinned({}, {"properties": {"a": {"x-trust": "system"}, "b": {"$ref": "other.json"}}})
    assert tool.definition.result == {"properties": {"a": {}, "b": {}}}


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ({"$ref": "other.json#/a"}, "never fetched"),
        ({"$ref": "#/$defs/missing"}, "does not point"),
        ({"anyOf": [{"$ref": "#/properties/a"}]}, "back to itself"),
        ({"$ref": "#/properties/a/default", "default": {"x-tokens": "restore"}}, "points at data"),
        ({"type": "text"}, "not valid"),
    ],
)
def test_a_tool_with_an_unusable_schema_is_left_out(member, message):
    executor, [problem] = adopted({"properties": {"a": member}})
    assert message in problem
    assert executor.tools == {}


@pytest.mark.parametrize("bound", [2**63, 2**64 - 1, 2**64, -(2**70), 1.8446744073709552e19, 1e308])
def test_a_huge_bound_can_be_pinned(tmp_path, bound):
    executor, problems = adopted({"properties": {"n": {"type": "integer", "maximum": bound}}})
    pins.save(tmp_path / "pins", {"app": executor.manifest()})
    assert problems == []
    assert pins.load(tmp_path / "pins")["app"].operations["it"].digest == executor.tools["it"].operation.digest


@pytest.mark.parametrize(
    "rules",
    [
        {"arguments": {"b": {"kind": "ip"}}},
        {"resource": ["b"]},
        {"facts": {"f": {"tool": "it", "arguments": {"a": "b"}}}},
    ],
)
def test_a_misspelt_argument_is_reported(rules):
    _, problems = adopted({"properties": {"a": TEXT}}, **rules)
    assert problems == ["executors.app.settings.tools.it: it has no argument `b`; it has: a"]


def test_names_are_made_plain_short_and_distinct():
    executor, _ = adopted(names=["a.b", "a_b", "a-b", "x" * 100, "x" * 101])
    assert len(executor.tools) == 5
    assert executor.tools["a_b"].function.name == "a_b"
    assert all(len(f"app_{name}") <= 64 and name.isidentifier() for name in executor.tools)


def test_a_role_is_not_left_to_cover_only_some_depths():
    either = {"anyOf": [{"properties": {"to": TEXT}}, {"type": "array", "items": {"$ref": "#/properties/a"}}]}
    _, [problem] = adopted({"properties": {"a": either}}, arguments={"a.to": {"role": "destination"}})
    assert "without end" in problem
