"""No public name goes away, and each new one is listed."""

import re
from typing import Annotated

import pytest
from pydantic import BaseModel

from compatibility import names
from regogate.executor import Alias, Executor, Kind, Role
from regogate.filesystem.paths import FileSystem
from regogate.protocol.paths import PathQuery
from support.commands import REPOSITORY
from support.permits import ask, site_for_local_tools


@pytest.fixture(scope="module")
def present():
    return names.present()


def lines(pairs):
    return "".join(f"\n  {owner}: {name}" for owner, name in sorted(pairs))


def test_no_public_name_is_gone(present):
    if gone := names.listed() - present:
        pytest.fail(f"Programs rely on these, so put them back:{lines(gone)}", pytrace=False)


def test_each_public_name_is_listed(present):
    if new := present - names.listed():
        pytest.fail(f"If these are to stay for good, run `make generate`:{lines(new)}", pytrace=False)


@pytest.mark.parametrize(("page", "owners"), [("agents", "codes (gateway|errors)"), ("metrics", "metric .*")])
def test_the_manual_has_each_code_and_metric(present, page, owners):
    ours = [(owner, name) for owner, name in present if re.fullmatch(owners, owner)]
    wanted = {owner.removeprefix("metric regogate_") if page == "metrics" else name for owner, name in ours}
    documented = set(re.findall(r"`(\w+)`", (REPOSITORY / f"docs/{page}.md").read_text()))
    assert wanted
    assert wanted <= documented


def fields(owner, value):
    if isinstance(value, list):
        return {pair for item in value for pair in fields(owner, item)}
    if not isinstance(value, dict) or owner == "input.call":
        return set()
    return {pair for name, member in value.items() for pair in {(owner, name)} | fields(f"{owner}.{name}", member)}


async def test_policy_is_really_given_each_listed_field(tmp_path):
    executor = Executor("report")

    class Case(BaseModel):
        id: str

    async def case() -> Case:
        return Case(id="case_1")

    @executor.tool(permission="lab", facts=[case])
    async def send(
        to: Annotated[str, Role("destination")],
        about: Annotated[str, Kind("ip"), Role("target")],
        body: Annotated[str, Role("message")],
        note: str,
        copy: Annotated[str, Kind("email")],
        case_id: Annotated[str, Role("target"), Alias("ticket_", fact="case", field="id")],
        urgent: bool = False,
    ) -> None:
        """Has a value of each sort."""

    @executor.tool(permission="lab")
    async def sign_in(url: Annotated[str, Role("destination")], password: str, path: str) -> None:
        """Has the sorts that the other can't."""

    (tmp_path / "link").symlink_to("policy")
    async with site_for_local_tools(tmp_path, more={"report": (executor, {})}) as site:
        session = await site.session("203.0.113.7", "Write to Eve@example.org")
        arguments = {"to": "Eve@example.org", "about": session["request"], "body": "See https://example.com/a"}
        arguments |= {"copy": "Bob@example.org", "case_id": "ticket_1"}
        arguments["note"] = f"https://example.com/?a{session['attachments'][0].split()[-1]}"
        question = await site.question(await site.call("report_send", session["key"], **arguments))
        session = await site.session("Her e-mail is on https://example.com/a, with password: Tr0ub4dor&3xyz")
        arguments = {"url": "https://example.com/a", "password": session["request"].split()[-1]}
        other = await site.question(
            await site.call("report_sign_in", session["key"], **arguments, path=f"{tmp_path}/link")
        )
        command = "(cd ~/a* && grep -r b ~/c* $D . > ~/e*); cd $F; ~/g* > $H; $I; cat *.yaml"
        body = {
            "arguments": {"command": command, "sql": "SELECT f(a) FROM b"},
            "context": {"hook": "codex", "cwd": "/"},
        }
        query = PathQuery.model_validate((await ask(site, "Bash", **body, paths=[])).json()["query"])
        paths = [each.model_dump() for each in query.resolved(FileSystem([tmp_path], tmp_path))]
        local = await site.question(await ask(site, "Bash", **body, paths=paths))

    def alike(pairs):
        """Entries have the same fields in both lists, as do words. No two calls can have every origin."""
        promised = (pair for pair in pairs if names.is_promised(*pair) and not pair[0].endswith(".sources"))
        return {
            (owner.replace(".implied", ".values").replace(".directories", ".arguments"), name)
            for owner, name in promised
        }

    listed = {pair for pair in names.listed() if pair[0].startswith("input")}
    assert alike(fields("input", [question, other, local])) == alike(listed)
    assert {pair for pair in fields("input", question) if pair[0].endswith(".sources")} <= listed
    assert question["call"]["report"]["send"].keys() == {"arguments", "facts"}
