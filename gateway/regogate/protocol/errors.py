"""The root of Regogate's errors, and a way to log an exception without the data in it."""

import traceback
from difflib import get_close_matches


class RegogateError(Exception):
    """Something a person can put right. The message says what and how."""


class SetupError(RegogateError):
    """A process can't start with the config, keys or files that it was given."""


class Missing(RegogateError):
    """There is no such thing, as far as this caller may know."""


class Conflict(RegogateError):
    """This can't happen as things stand. Nothing was changed."""


def without_values(error: BaseException) -> str:
    """Return the traceback and type of `error`, leaving out its text, which may quote real values."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__


def did_you_mean(typed: str, known: list[str]) -> str:
    """Return the end of a message, or nothing."""
    return "".join(f"; did you mean `{each}`?" for each in get_close_matches(typed, known, n=1))
