"""Only a real browser enforces SameSite and the content security policy."""

import shutil

import pytest
from playwright.async_api import async_playwright

from identity.stand_in import CONSOLE, SECRET, StandInProvider
from regogate.runtime.serving import listening
from support.site import eventually, id_of

pytestmark = pytest.mark.full

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


async def test_a_link_leads_through_another_site_and_back_to_the_call(own_site, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "this test needs Chromium on PATH"
    provider = StandInProvider()
    provider.url = provider.url.replace("127.0.0.1", "localhost")  # To a browser, another site than the console.
    provider.person = {"sub": "lead-1", "name": "lead-1", "groups": ["finance"], "orgs": ["acme"]}
    (tmp_path / "client.secret").write_text(SECRET)
    console = {"client_id": CONSOLE, "client_secret_file": "client.secret"}
    async with listening(provider.application(), "127.0.0.1", provider.port, drain=0.05), async_playwright() as driver:
        site = await own_site(identity=provider.config(console=console))
        call = await site.call("lab_shred", who=provider.agent())
        browser = await driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = await browser.new_page(viewport={"width": 360, "height": 740})
        await page.goto(link := f"{site.config.operator_port.url}/calls/{id_of(call)}")
        await page.get_by_role("link", name="Sign in with your company account").click()
        await page.wait_for_url(link)
        await page.get_by_role("button", name="Approve").click()
        assert len(await eventually(lambda: site.lab_writes)) == 1
