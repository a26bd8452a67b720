"""What a policy folder must be to go live."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from regogate.policy import bundle, lint, observing, shipped
from regogate.policy.bundle import build
from regogate.protocol.errors import SetupError
from regogate.runtime.programs import OPA

PACKAGE = "package regogate.policy.team\n\n"


@pytest.fixture
async def built(tmp_path):
    opa = await OPA.find()
    shutil.copytree(shipped.FOLDER, tmp_path / "policy")

    def with_file(name="notes.txt", content=""):
        (tmp_path / "policy" / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return build(tmp_path / "policy", opa)

    return with_file


def test_the_revision_follows_the_rules_and_nothing_else(built):
    shipped = built()
    assert shipped.warnings == ()
    assert built(".#team.rego", "an editor's lock file").revision == shipped.revision
    rule = PACKAGE + 'allow contains "x" if input.call.x\n'
    changed = built("team.rego", rule).revision
    assert built("team.rego", rule.replace("\n", "\r\n").encode("utf-8-sig")).revision == changed != shipped.revision


def test_the_shipped_rules_pass_the_checks_that_a_build_spares_them(opa):
    modules = bundle.Bundle.from_folder(shipped.FOLDER).modules
    described = lint.describe(modules, opa)
    assert described.keys() == modules.keys()
    assert (lint.findings(modules, described, releases=True), observing.rules_in_the_way(described)) == (([], []), [])


def test_a_build_compiles_once_and_parses_only_the_packages_that_were_edited(built, opa, monkeypatch):
    commands, run = [], bundle.run
    monkeypatch.setattr(bundle, "run", lambda *given, **more: commands.append(given[1]) or run(*given, **more))
    modules = built("more.rego", 'package regogate.policy[ "mail" ]\n').modules
    assert (commands, [*lint.describe_edited(modules, opa)]) == (
        ["eval"],
        ["more.rego", "regogate/policy/mail/mail.rego"],
    )


def test_a_rule_that_is_refused_for_using_the_network_never_reaches_it(built):
    with socket.create_server(("127.0.0.1", 0)) as server:
        request = f'{{"method": "get", "url": "http://127.0.0.1:{server.getsockname()[1]}", "timeout": "1s"}}'
        with pytest.raises(SetupError, match=r"undefined function http\.send"):
            built("team.rego", f'{PACKAGE}miswritten contains "x" if http.send({request})')
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("team.rego", "", "team.rego"),
        ("team.rego", PACKAGE + "deny contains x if y", "team.rego:3"),
        ("team.rego", PACKAGE + 'deny contains "x" if time.now_ns() > 0', "use input.now"),
        ("team.rego", PACKAGE + 'deny contains "x" if http.send({})', "undefined function http.send"),
        ("team.rego", 'package regogate.policy.a.b\n\ndeny contains "x"', "would never be consulted"),
        ("team.rego", PACKAGE + '# denny\ndenny contains "denny"', "team.rego:4: `denny` .* write `deny contains`"),
        ("no_test.rego", PACKAGE + 'deny contains "x"', "no_test.rego:3: this rule would never go live"),
        ("team.rego", PACKAGE + "Hold if input.x", "team.rego:3: `Hold` .* write `hold contains`"),
        ("team.rego", PACKAGE + 'violation contains "x"', "team.rego:3: `violation` would never be consulted"),
        ("team.rego", 'package regogate.policy\n\ndeny contains "x"', "would never be consulted"),
        ("team.rego", 'package regogate.polcy.team\n\ndeny contains "x"', "would never be consulted"),
        ("team.rego", PACKAGE + 'limits contains {"max": 0}', "write `limit contains`"),
        ("team.rego", "package system.authz\n\nallow := true", "roots"),
        ("team.rego", PACKAGE.encode("utf-16"), "team.rego is not UTF-8"),
        ("regogate/settings/data.yaml", "mail: [", "data.yaml"),
        ("regogate/settings/data.yaml", "most: 100\nmost: 99999\n", "data.yaml:2: found duplicate key"),
        ("regogate/settings/data.yaml", "usd:\n  most:\u00a0100\n", "no-break space"),
        ("regogate/settings/data.yaml", "", "fill it in"),
        ("regogate/settings/data.yaml", "network: {protected: [dns.example.com]}", '"dns.example.com" is not an IP'),
        ("regogate/settings/data.yaml", "network: {protected: 192.0.2.53}", "network.protected must be a list"),
    ],
)
def test_a_broken_folder_is_refused_with_its_cause(built, name, content, message):
    with pytest.raises(SetupError, match=message):
        built(name, content)


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("team.rego", PACKAGE + 'deny contains "x" if not startswith(input.a, "b")', "does not fire when the field"),
        ("team.rego", PACKAGE + 'hold contains "x" if not input.a <= 5', "does not fire when the field"),
        ("regogate/settings/data.yaml", "most: 10,000", "`most` is the text '10,000'"),
        ("regogate/settings/limits.yaml", "a: 1", "ignored"),
    ],
)
def test_a_likely_slip_gets_a_warning(built, name, content, warning):
    (found,) = built(name, content).warnings
    assert found.startswith(name)
    assert warning in found


async def test_without_opa_the_message_says_what_to_do(monkeypatch, tmp_path):
    async def offline(_):
        raise OSError("no network")

    monkeypatch.setenv("OPA_BIN", str(tmp_path / "nothing"))
    with pytest.raises(SetupError, match="correct it or unset it"):
        await OPA.find()
    monkeypatch.delenv("OPA_BIN")
    monkeypatch.setenv("REGOGATE_TOOLS", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(type(OPA), "_download", offline)
    with pytest.raises(SetupError, match=r"no network\nInstall it yourself, then put it on PATH or set OPA_BIN"):
        await OPA.find()


async def test_nothing_is_downloaded_that_cannot_be_checked(monkeypatch, tmp_path):
    async def solved(*_, **__):
        return []

    async def tampered(_, prefix, **__):
        (folder := Path(prefix, "bin")).mkdir()
        (folder / "opa").write_text("#!/bin/sh")

    monkeypatch.delenv("OPA_BIN", raising=False)
    for name in ("REGOGATE_TOOLS", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr("rattler.solve", solved)
    monkeypatch.setattr("rattler.install", tampered)
    monkeypatch.setattr("platform.system", lambda: "Linux")
    for machine, said in {
        "x86_64": "expected SHA-256",
        "aarch64": "no SHA-256 to check a download for Linux aarch64",
    }.items():
        monkeypatch.setattr("platform.machine", lambda machine=machine: machine)
        with pytest.raises(SetupError, match=said):
            await OPA.find()
    assert not list(tmp_path.iterdir())


def test_make_shows_that_message_with_no_traceback(monkeypatch):
    monkeypatch.setenv("OPA_BIN", "/nothing")
    done = subprocess.run([sys.executable, "-m", "regogate.runtime.programs", "opa"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("error: OPA_BIN is /nothing")) == (1, True)
