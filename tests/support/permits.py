"""A gateway whose agents may run tools of their own."""

from contextlib import asynccontextmanager

from support.site import PERMISSIONS, id_of, running_site

PRINCIPALS = {
    "acme": {"permissions": [*PERMISSIONS, "local.call"]},
    "globex": {"permissions": [*PERMISSIONS, "local.call"]},
    "revealing": {"tenant": "acme", "permissions": [*PERMISSIONS, "local.call", "local.reveal"]},
    "coder": {"tenant": "acme", "permissions": [*PERMISSIONS, "local.call", "sessions.user"]},
}


@asynccontextmanager
async def site_for_local_tools(folder, rules=None, hook_tools=(), **changes):
    """`rules` is the body of one more package. Plain keys are under the provenance rules, as by default."""
    changes = {"principals": PRINCIPALS, "plain_keys_are_judged": True} | changes
    async with running_site(folder, **changes) as site:
        if hook_tools:  # The shipped rules hold a coding agent's tool that they don't know.
            name = "regogate/settings/data.yaml"
            head, start, rest = (folder / "policy" / name).read_text().partition("\ncoding:")
            await site.edit_policy(name, head + start + rest.replace("tools: []", f"tools: {[*hook_tools]}", 1))
        if rules:
            await site.edit_policy("regogate/policy/own/own.rego", f"package regogate.policy.own\n\n{rules}")
        yield site


async def start_afresh(site):
    """End the plain keys' sessions, so that no call is taken for a retry of an earlier test's."""
    for session in (await site.operator("GET", "/v1/sessions")).json()["sessions"]:
        await site.operator("DELETE", f"/v1/sessions/{session['id']}")
    for call in (await site.operator("GET", "/v1/calls")).json()["calls"]:
        await site.operator("POST", f"/v1/calls/{call['id']}/settle", json={"status": "failed"})


async def ask(site, tool, arguments=None, *, who="acme", key=None, **more):
    body = {"tool": tool, "arguments": arguments or {}} | more
    return await site.agent("POST", "/v1/permits", who, {"Idempotency-Key": key} if key else None, json=body)


async def collect(site, call, *, who="acme", wait=0):
    return await site.agent("GET", f"/v1/permits/{id_of(call)}", who, params={"wait": wait})


async def report(site, call, status="succeeded", result=None, *, who="acme", **more):
    body = {"status": status, "result": result} | more
    return await site.agent("POST", f"/v1/permits/{id_of(call)}/outcome", who, json=body)


async def say(site, text, origin="user", *, who="coder"):
    return await site.agent("POST", "/v1/session/messages", who, json={"text": text, "origin": origin})
