import pytest

from regogate.identity import api_keys
from support.site import eventually


async def test_a_link_to_a_call_leads_there_after_login(visit, hold):
    _, call = await hold()
    visitor = await visit()
    login = (await visitor.get(f"/calls/{call}")).headers["Location"]
    response = await visitor.log_in("approver", next=await visitor.hidden(login, "next"))
    assert response.headers["Location"] == f"/calls/{call}"


@pytest.mark.parametrize(
    "onward", ["//example.com", "https://example.com", "/\\example.com", "/history\n", "/v1/audit"]
)
async def test_login_leads_only_to_the_consoles_pages(visit, onward):
    assert (await (await visit()).log_in("approver", next=onward)).headers["Location"] == "/"


@pytest.mark.parametrize("path", ["/", "/history", "/overview", "/calls/call_1"])
async def test_pages_need_a_login(visit, path):
    response = await (await visit()).get(path)
    assert (response.status_code, response.headers["Location"].partition("?")[0]) == (303, "/login")


@pytest.mark.parametrize("key", ["acme", "rgk_wrong", ""])
async def test_only_an_operators_key_logs_in(visit, key):
    visitor = await visit()
    assert (await visitor.log_in(key)).status_code == 403
    assert (await visitor.get("/queue")).status_code == 401


async def test_the_cookie_is_new_guarded_and_not_stored(site, visit):
    visitor = await visit()
    (before,) = (await visitor.get("/login")).cookies.values()
    response = await visitor.log_in("approver")
    (cookie,) = response.cookies.values()
    assert cookie != before
    assert set(response.headers["Set-Cookie"].split("; ")[1:]) == {
        "HttpOnly",
        "Max-Age=43200",
        "Path=/",
        "SameSite=Lax",
    }
    with site.database() as database:
        stored = str(database.execute("SELECT * FROM console_logins").fetchall())
    assert cookie not in stored
    assert site.keys["approver"] not in stored


async def test_the_cookie_is_secure_behind_https(own_site, visit):
    site = await own_site(operator_port={"public_url": "https://gate.example.com"})
    cookie = (await (await visit(at=site)).get("/login")).headers["Set-Cookie"]
    assert cookie.startswith("__Host-")
    assert "Secure" in cookie.split("; ")


async def test_the_api_does_not_take_the_cookie(visit):
    assert (await (await visit("approver")).get("/v1/approvals")).status_code == 401


async def test_logging_out_ends_the_login_on_the_server(visit):
    visitor, copy = await visit("approver"), await visit()
    copy.http.cookies = dict(visitor.http.cookies)
    assert (await copy.get("/queue")).status_code == 200
    await visitor.post("/logout")
    assert (await copy.get("/queue")).status_code == 401


async def test_an_expired_login_approves_nothing(site, visit, hold):
    charge, call = await hold()
    visitor = await visit("approver")
    form = {name: await visitor.hidden(f"/calls/{call}", name) for name in ("csrf", "digest")}
    with site.database() as database:
        database.execute("UPDATE console_logins SET expires = 1")
    response = await visitor.http.post(f"/calls/{call}/approve", data=form, follow_redirects=True)
    assert "nothing was done" in response.text
    assert f'name="next" value="/calls/{call}"' in response.text
    assert site.refunds(charge) == []


async def test_revoking_a_key_ends_its_logins(site, visit):
    key, visitor = api_keys.add(site.config.keys_file, "approver"), await visit()

    async def logs_in():
        return (await visitor.log_in(key)).status_code == 303

    async def is_out():
        return (await visitor.get("/queue")).status_code == 401

    await eventually(logs_in)
    assert not await is_out()
    api_keys.revoke(site.config.keys_file, api_keys.fingerprint(key)[:12])
    await eventually(is_out)


async def test_login_needs_its_own_token(site, visit):
    visitor, other = await visit(), await visit()
    assert (await visitor.http.post("/login", data={"key": site.keys["approver"]})).status_code == 403
    assert (await visitor.log_in("approver", csrf=await other.hidden("/login"))).status_code == 403
    assert (await visitor.get("/queue")).status_code == 401


@pytest.mark.parametrize(
    "path", ["/logout", "/history", "/freeze", "/unfreeze", "/calls/call_1/settle", "/calls/call_1/reject"]
)
async def test_every_form_needs_its_token(visit, path):
    response = await (await visit("operator")).http.post(path)
    assert response.status_code == 403
    assert "This form is out of date" in response.text


async def test_a_forged_approval_pays_nothing(site, visit, hold):
    charge, call = await hold()
    visitor, other = await visit("approver"), await visit("approver")
    for token in ("", "é", await other.hidden("/")):
        assert (await visitor.decide(call, "approve", csrf=token)).status_code == 403
    visitor.http.headers["Sec-Fetch-Site"] = "same-site"
    assert (await visitor.decide(call, "approve")).status_code == 403
    assert site.refunds(charge) == []

    visitor.http.headers["Sec-Fetch-Site"] = "same-origin"
    await visitor.decide(call, "approve")
    assert site.refunds(charge) == [10_001]


@pytest.mark.parametrize(
    "path", ["/", "/login", "/history", "/overview", "/queue", "/calls/none", "/static/console.js"]
)
async def test_every_answer_has_the_strict_headers(visit, path):
    for visitor in (await visit(), await visit("operator")):
        headers = (await visitor.get(path)).headers
        policy = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
        assert set(policy.values()) == {"'none'", "'self'"}
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert headers["Cache-Control"] == "no-store"
