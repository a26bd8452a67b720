"""Each relative link in the README and the manual leads to a file, and to a heading in it."""

import re

import pytest

from support.commands import REPOSITORY

README = REPOSITORY / "README.md"
MANUAL = sorted((REPOSITORY / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))) if "://" not in link]


def broken(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", [README, *MANUAL], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    assert list(broken(page)) == []


def test_the_readme_lists_each_page():
    assert {f"docs/{page.name}" for page in MANUAL} - set(links(README)) == set()


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    (page := tmp_path / "a.md").write_text("# It's `here`\n[1](#its-here) [2](a.md#gone) [`3`](b.md) `[4](code)`")
    assert list(broken(page)) == ["a.md#gone", "b.md"]
