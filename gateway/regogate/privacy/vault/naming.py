"""Gives each value, and each spelling of it, its token."""

from collections.abc import Sequence

from regogate.ledger.keyring import Keyring
from regogate.protocol import wire
from regogate.protocol.errors import RegogateError
from regogate.tools import kinds, tokens
from regogate.tools.tokens import Value


class Collision(RegogateError):
    """Two values would share a token. Neither may be handed out, or a call could act on the wrong one."""


def identify(keyring: Keyring, tenant: str, kind: str, text: str) -> Value:
    """Return a value that is already canonical, with its token."""
    same_for_all_spellings = text.casefold() if kind == "person" else text
    fingerprint = keyring.digest("token", f"{tenant}\0{kind}\0{same_for_all_spellings}".encode())[:20]
    return Value(kind, text, tokens.name_for(fingerprint), fingerprint)


def usual_spelling(value: Value) -> str:
    """Return what the token with no suffix stands for. A name's token ignores case, so one case must be chosen."""
    return value.text.casefold().title() if value.kind == "person" else value.text


def spelt(keyring: Keyring, value: Value, text: str, plain: str, unquoted: str, is_number: bool) -> Value:
    """Return another spelling of a value, with its token."""
    fingerprint = keyring.digest("spelling", wire.dumps([value.name, text, plain, unquoted, is_number]))[:20]
    name = value.name + tokens.SUFFIX_START + tokens.name_for(fingerprint)[: tokens.SUFFIX_LENGTH]
    return Value(value.kind, text, name, fingerprint, plain, unquoted, is_number)


def reading(of: Sequence[str], text: str) -> tuple[str, str]:
    """Return the kind and canonical form. Text that is not well-formed is hidden all the same, as it stands."""
    try:
        return kinds.canonical(of, text)
    except ValueError:
        return of[0], text
