"""The types of `input.sql`. They are plain JSON, for OPA and the store."""

from typing import TypedDict

from regogate.tools.values import JsonPath


class Statement(TypedDict):
    """One statement. A name has its schema if one is written, no quotes, and is in lower case unless it had quotes."""

    verb: str
    """Its first word in lower case, such as `select`, `with`, `explain` or `drop`."""
    writes: bool
    """Whether it may change data, the schema, locks or the session. What its functions do is not counted."""
    changes: list[str]
    """How: each verb in it that writes, such as `delete` within a `WITH`, or `into`, `lock` or `nextval`."""
    tables_read: list[str]
    tables_written: list[str]
    functions: list[str]
    """With each attribute that PostgreSQL may take for a call, such as `f` in `(1).f`."""


class Query(TypedDict):
    """An argument that a database would run."""

    path: JsonPath
    statements: list[Statement]
    """With `dialects_differ`, also those that only another dialect sees."""
    quoted_placeholder: bool
    """Whether `%s` or the like is within quotes or a comment, where a driver that fills it in would end them."""
    unknown: list[str]
    """Why `statements` may be incomplete or wrong, such as `syntax_error`. A rule that allows needs this empty."""
