"""A local tool needs no pin, so any name may be one. Only a name that is nearly a known one is taken for a slip."""

import difflib
import re
from collections.abc import Collection
from functools import cache

from regogate.policy import shipped
from regogate.protocol import permits
from regogate.tools import coding_agents

_NEARLY = 0.83


def is_valid(full_name: str) -> bool:
    """Whether a call could have this full name."""
    return permits.is_local(full_name) and bool(re.fullmatch(permits.NAME, full_name.partition(".")[2]))


def hook_of(full_name: str) -> permits.Hook | None:
    """Return the coding agent whose tool it is."""
    return next((each for each in permits.HOOKS if full_name.startswith(f"{each}.")), None)


def meant(name: str, known: Collection[str]) -> str | None:
    """Return the known name of which this one seems to be a misspelling. They are all full names, or all short."""
    start, short = _split(name)
    if name in known or short in _shipped_words() or any(coding_agents.definition_of(h, short) for h in permits.HOOKS):
        return None
    # `get_order` and `set_order` are two tools, and a slip seldom hits the first letter.
    alike = {_plain(own): each for each in known for first, own in [_split(each)] if first == start}
    rivals = [each for each in alike if each[:1] == _plain(short)[:1]]
    return next((alike[each] for each in difflib.get_close_matches(_plain(short), rivals, 1, _NEARLY)), None)


def slip(name: str, known: Collection[str]) -> str | None:
    """Return what to say of a name that seems to be misspelt."""
    other = meant(name, known)
    return other and f"`{name}` is not pinned; did you mean `{other}`? If it is another tool, pin that too"


def _split(name: str) -> tuple[str, str]:
    start, _, rest = name.partition(".")
    return (start, rest) if permits.is_local(name) else ("", name)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


@cache
def _shipped_words() -> frozenset[str]:
    """What a user pins must not make a slip of a name in the shipped rules."""
    texts = (text for name, text in shipped.files().items() if not name.endswith("_test.rego"))
    return frozenset(re.findall(r"[\w-]+", "\n".join(texts)))
