"""Where an executor says that a path leads, on a real disk."""

import os
import random
import threading

import pytest

from regogate.executor import FileSystem
from regogate.filesystem import paths
from regogate.protocol.paths import GivenPath, PathQuery, PathReport
from regogate_agents.mcp_server.files import seen_by
from regogate_agents.mcp_server.settings import Settings


@pytest.fixture
def top(tmp_path):
    top = tmp_path.resolve()
    for folder in ("w/src/deep", "out/inner"):
        (top / folder).mkdir(parents=True)
    (top / "w/src/a").touch()
    links = {"away": "../out/inner", "dangling": top / "out/new", "loop": "loop", "down": "src/deep", "caf\xe9": "away"}
    for name, target in links.items():
        (top / "w" / name).symlink_to(target)
    (top / "out/back").symlink_to("../w/src/a")
    return top


def find(files, value, base=None):
    given = [GivenPath(path=["path"], value=value)]
    given += [GivenPath(path=["repo_path"], value=base, is_base=True)] if base else []
    return PathQuery(paths=given, with_contents=True).resolved(files)[0]


@pytest.mark.parametrize(
    ("value", "places"),
    [
        ("{}/w/src/a", ["w/src/a"]),
        ("/{}/w//./new/file/", ["w/new/file"]),
        ("{}/w/away/new/file", ["out/inner/new/file"]),
        ("{}/w/dangling", ["out/new", "w/dangling"]),
        ("{}/out/back", ["w/src/a", "out/back"]),
        ("{}/w/away/../x", ["out/x", "w/x"]),
        ("{}/w/down/../../x", ["w/x", "x"]),
        ("{}/w/new/../away/x", ["out/inner/x"]),
        ("{}/w/cafe\u0301/x", ["w/cafe\u0301/x", "out/inner/x"]),
        ("~/away/x", ["out/inner/x"]),
        ("file://{}/w/%61way/x", ["out/inner/x", "w/%61way/x"]),
        ("FILE://localhost{}/w/away/x", ["out/inner/x"]),
    ],
)
def test_a_path_has_every_place_that_a_tool_could_take_it_for(top, value, places):
    found = find(FileSystem(home=top / "w"), value.format(top))
    assert (found.resolved, found.places) == (True, [f"{top}/{each}" for each in places])


def test_the_first_place_is_the_kernels(top):
    names, chance = ["w", "src", "deep", "out", "away", "down", "dangling", "back", "new", "..", "."], random.Random(1)
    for _ in range(500):
        path = "/".join([f"{top}/w", *chance.choices(names, k=chance.randint(1, 5))])
        assert find(FileSystem(), path).places[0] == os.path.realpath(path), path


@pytest.mark.parametrize(
    "value", ["src/a", "", "~root/a", "{}/w/$HOME", "{}/w/a ", "{}/w/a\\b", "{}/w/\u200c.git", "file://host{}/w/a"]
)
def test_what_tools_read_in_other_ways_is_unresolved(top, value):
    assert not find(FileSystem(), value.format(top)).resolved


@pytest.mark.parametrize("value", ["{}/w/loop/a", "{}/w/a\0", "/proc/self/cwd/a"])
def test_what_cannot_be_followed_may_lead_anywhere(top, value):
    found = find(FileSystem(), value.format(top))
    assert (found.resolved, found.places) == (False, None)


def test_a_long_text_counts_only_if_it_comes_down_to_a_path(top):
    assert find(FileSystem(), "/9j/4AAQ" * 10_000).places == []
    assert find(FileSystem(), f"{top}/w{'/.' * 10_000}/away/x").places == [f"{top}/out/inner/x"]


def test_a_tool_that_knows_no_tilde_could_go_up_from_anywhere(top):
    assert not find(FileSystem(home=top / "w"), "~/../w/a").resolved


def test_a_folder_that_another_call_makes_meanwhile_is_no_change(top):
    query = PathQuery(paths=[GivenPath(path=["path"], value=f"{top}/w/down/new/newer")], with_contents=False)
    report = PathReport(query=query, found=query.resolved(FileSystem()))
    (top / "w/down/new/newer").mkdir(parents=True)
    assert report.still_holds(query.resolved(FileSystem()))


def test_a_hard_link_is_unresolved(top):
    (top / "out/same").hardlink_to(top / "w/src/a")
    assert not find(FileSystem(), f"{top}/w/src/a").resolved


def test_a_relative_path_starts_at_the_calls_repository(top):
    found = find(FileSystem([top / "out"]), "away/x", base="../w")
    assert (found.resolved, found.places) == (True, [f"{top}/out/inner/x"])
    assert not find(FileSystem(), "src/a", base="w").resolved
    assert not find(FileSystem(), ":/a", base=f"{top}/w").resolved


def test_a_folders_contents_are_known_unless_they_are_many_or_hold_a_link(top, monkeypatch):
    assert find(FileSystem(), f"{top}/w/src").contents == ["a", "deep"]
    assert find(FileSystem(), f"{top}/out").contents is None
    assert find(FileSystem(), f"{top}/w/down").contents is None
    monkeypatch.setattr(paths, "MAX_CONTENTS", 1)
    assert find(FileSystem(), f"{top}/w/src").contents is None


def test_a_search_that_nobody_waits_for_ends(top):
    (given_up := threading.Event()).set()
    query = PathQuery(paths=[GivenPath(path=["path"], value=str(top))], with_contents=False)
    with pytest.raises(paths.GivenUp):
        query.resolved(FileSystem(), given_up)


FILES = "@modelcontextprotocol/server-filesystem"


@pytest.mark.parametrize(
    ("settings", "is_shared", "start"),
    [
        ({"command": ["npx", "-y", f"{FILES}@latest", "missing", "w", "out"]}, True, "w"),
        ({"command": ["mcp-server-filesystem", "~/src"], "env": {"HOME": "w"}}, True, "w/src"),
        ({"command": ["uvx", "mcp-server-git", "--repository", "w"], "cwd": "out"}, True, "out"),
        ({"command": ["uv", "--directory", "w", "run", "mcp-server-git"]}, True, None),
        ({"command": ["another-server", "w"]}, True, None),
        ({"command": ["another-server"], "relative_to": "w"}, True, "w"),
        ({"command": ["/usr/bin/docker", "run", "-i", "mcp/filesystem", "/w"]}, False, None),
        ({"command": ["sh", "-c", "exec podman run -i files"]}, False, None),
        ({"command": ["ssh", "host", "mcp-server-git"]}, False, None),
        ({"command": ["a-bridge", "https://example.com/mcp"]}, False, None),
        ({"command": ["wrapper.sh"], "shares_files": False}, False, None),
        ({"url": "https://example.com/mcp"}, False, None),
        ({"url": "http://127.0.0.1:1/mcp"}, False, None),
        ({"url": "http://127.0.0.1:1/mcp", "shares_files": True}, True, None),
    ],
)
def test_what_a_servers_settings_say_about_its_files(top, settings, is_shared, start):
    files = seen_by(Settings.model_validate(settings, context=top))
    assert find(files, f"{top}/w/x").resolved == is_shared
    relative = find(files, "x")
    assert (relative.places if relative.resolved else None) == (start and [f"{top}/{start}/x"])
