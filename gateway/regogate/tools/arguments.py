"""From what a model sent to the one action that policy judges and the executor runs.

The back end gets what the agent gave, with tokens restored. A model's slip is mended only where the schema leaves
a single reading. Messages name the argument and what it should be, and never quote its value.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice

from regogate.config import Limits
from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.paths import PathReport
from regogate.protocol.permits import LOCAL, Context, is_from_a_hook
from regogate.protocol.wire import Json, JsonObject, Path
from regogate.tools import kinds, links, syntax, token_syntax
from regogate.tools.shape import Form, Shape
from regogate.tools.syntax import Syntax
from regogate.tools.token_syntax import Issued, Passage, Source, Value
from regogate.tools.tool import Tool
from regogate.tools.values import JsonPath, Spelling, ValueEntry

_MAX_PROBLEMS = 5
_MAX_NAME = 64
_EXACT_FLOATS = 2**53
_RESPELT = frozenset({"email", "phone", "iban", "card", "mac", "ip", "cidr", "url", "host"})
"""The kinds that mean the same in any spelling. A user's name or a secret does not."""
_OWN_KEY = "$key"
"""Ends the path of a member's key, as opposed to its value."""
_NO_MATCH = "does not match the schema"
_NO_SYNTAX = Syntax()
_SEARCHED_FOR = re.compile(r"old_?(?:text|str|string|content)\Z", re.IGNORECASE)
# The same words whether the token is another session's or was never issued.
_NOT_ISSUED = "holds a token that was not issued in this session. Copy each token whole, and never make one up"


@dataclass(frozen=True, slots=True)
class Action:
    """A tool with complete, canonical, valid arguments."""

    tool: Tool
    arguments: JsonObject
    values: list[ValueEntry]
    """The arguments that have a kind or a role, and the tokens restored in free text, as policy sees them."""
    defaults: list[JsonPath] = field(default_factory=list)
    """The paths of the arguments that the agent left out. One with a role counts as given."""
    as_sent: list[Spelling] = field(default_factory=list)
    """Each `path` at which the back end gets the agent's own spelling of an argument, and that `value`."""
    guarded: dict[Path, Passage] = field(default_factory=dict)
    """The texts with tokens in them whose schema says nothing about tokens."""
    optional_nulls: list[Path] = field(default_factory=list)
    """The nulls that neither replace a default nor are known to clear a field."""
    paths: PathReport | None = None
    """Where its paths lead, once its executor or its local caller has said so."""
    syntax: Syntax = _NO_SYNTAX
    context: Context | None = None
    """Where a local tool would run."""

    @property
    def revealed(self) -> list[str]:
        """The tokens whose values a local caller would get without having supplied them."""
        return [*dict.fromkeys(token for _, token in self._revealed())]

    @property
    def revealed_at(self) -> set[Path]:
        """The arguments that hold those values. For one in a key, it is the object with that key."""
        return {path[:-2] if path[-1:] == (_OWN_KEY,) else path for path, _ in self._revealed()}

    def _revealed(self) -> Iterator[tuple[Path, str]]:
        for each in self.values if self.tool.is_local else ():
            # An implied entry only repeats another.
            if each["token"] and not each.get("implied") and LOCAL not in each.get("returned_by", ()):
                yield (*each["path"],), each["token"]

    def with_syntax(self) -> "Action":
        """Return it with the structure of its commands and statements, as they will be run."""
        found = syntax.read(self.tool, self.spelt() if self.as_sent else self.arguments)
        return replace(self, syntax=found) if any(found) else self

    def spelt(self) -> JsonObject:
        """Return the arguments as the agent spelt them, and the defaults."""
        return dict(wire.edited(self.arguments, [(each["path"], each["value"]) for each in self.as_sent]))

    def given(self) -> JsonObject:
        """Return the same without the defaults."""
        return dict(wire.edited(self.spelt(), removed=self.defaults))


def prepare(tool: Tool, sent: Json, issued: Issued, limits: Limits) -> Action:
    """Return the action that `sent` means, or raise `Refusal`."""
    if is_from_a_hook(tool.name):  # A coding agent runs just what its model wrote.
        if not isinstance(sent, dict) or any(len(path) > limits.nesting for path, _ in wire.scalars(sent)):
            raise Refusal("invalid_arguments", f"The arguments must be an object of at most {limits.nesting} levels.")
        return Action(tool, sent, []).with_syntax()
    reader = _Reader(tool, issued, limits, sent)
    arguments = reader.read({} if sent is None else sent, tool.arguments, ())
    problems = reader.problems or _invalid(tool, arguments, reader)
    if problems:
        raise Refusal("invalid_arguments", f"{'; '.join(problems)}. Correct this and call again.")
    action = Action(tool, arguments, reader.values, reader.defaults, reader.as_sent, reader.guarded, reader.nulls)
    return action.with_syntax()


def _invalid(tool: Tool, arguments: JsonObject, reader: "_Reader") -> list[str]:
    """Return what the schema finds wrong with what the agent gave. A default that fails is the schema's own fault."""
    errors = list(islice(tool.validator.iter_errors(wire.with_decimals(arguments)), _MAX_PROBLEMS))
    if errors and reader.filled:
        places = [tuple(error.instance_path) for error in errors]
        for path in reader.filled:
            if list(path) not in reader.defaults and any(path[: len(each)] == each[: len(path)] for each in places):
                # Policy still judges one with a role, but the back end might refuse to be sent it.
                reader.defaults[:] = [*(each for each in reader.defaults if (*each[: len(path)],) != path), list(path)]
        given = wire.edited(arguments, removed=[list(path) for path in reader.filled])
        errors = list(islice(tool.validator.iter_errors(wire.with_decimals(given)), _MAX_PROBLEMS))
    return [
        reader.problem(tuple(error.instance_path), _NO_MATCH if reader.sent_keys else reader.as_shown(error.message))
        for error in errors
    ]


def _with_searches_exact(issued: Issued, sent: Json) -> Issued:
    """The text that an edit looks for is part of a line, so its quotes can't tell whether escapes are wanted."""
    if not any(value.unquoted for value in issued.values.values()):
        return issued
    texts = [text for path, text in wire.scalars(sent) if path and _SEARCHED_FOR.match(str(path[-1]))]
    names = token_syntax.names_in(" ".join(map(str, texts))) & issued.values.keys()
    return replace(
        issued, values={**issued.values, **{name: issued.values[name]._replace(unquoted="") for name in names}}
    )


class _Reader:
    def __init__(self, tool: Tool, issued: Issued, limits: Limits, sent: Json) -> None:
        self._wraps, self._max_depth = tool.wraps, limits.nesting
        self._tool, self._sent = tool, sent
        self._room = limits.result_bytes
        self._issued = _with_searches_exact(issued, sent)
        self.sent_keys: dict[Path, str] = {}
        """The keys that had tokens in them, by their restored paths. A message must quote these."""
        self.problems: list[str] = []
        self.values: list[ValueEntry] = []
        self.defaults: list[JsonPath] = []
        self.filled: list[Path] = []
        """The paths of all defaults, also of those that are sent."""
        self.as_sent: list[Spelling] = []
        self.guarded: dict[Path, Passage] = {}
        self.nulls: list[Path] = []

    def read(self, value: Json, shape: Shape, path: Path) -> Json:
        if len(path) > self._max_depth:
            return self._refuse(path[:1], f"nested more than {self._max_depth} levels deep")
        if isinstance(value, str) and (link := self._issued.exactly(value.removeprefix(token_syntax.SCHEME))):
            value = link.token if link.kind == "url" else value
        if isinstance(value, str) and (whole := self._issued.exactly(value.strip())):
            if shape.kinds:
                return self._token(whole, shape, path)
            if not shape.admits("") and shape.keyword("x-tokens") != "keep":  # Such as a number under `phone`.
                value = self._text(whole.token, shape, path)
                if isinstance(value := _mended(value, shape), dict | list):
                    return self._refuse(path, "takes a token for one value, and not for a list or an object")
        value = _mended(value, shape)
        form = shape.form_for(value)
        if form is None:
            if isinstance(value, str) and self._issued.has_strangers(value, shape.kinds):
                raise self._refusal("unknown_token", path, _NOT_ISSUED)
            wanted = sorted({name for each in shape.forms for name in each.types})
            return self._refuse(path, f"must be of type {' or '.join(wanted)}" if wanted else "must be left out")
        if isinstance(value, dict):
            if shape.kinds or shape.keyword("x-role"):  # Policy would be told of nothing inside it.
                return self._refuse(path, "has a kind or a role, so it can't be an object")
            return self._object(value, form, path)
        if isinstance(value, list):
            return [self.read(item, form.item(index), (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str):
            value = self._text(value, shape, path)
            value = value.lower() if shape.keyword("x-case") == "lower" else value
        elif _is_whole(value) and shape.admits(0):  # 40.0 is judged, counted and recognised as 40.
            self._send(path, value)
            value = int(value)
        return None if value is None else self._scalar(value, shape, shape.kinds, path)

    def _object(self, sent: JsonObject, form: Form, path: Path) -> JsonObject:
        optional, read = form.optional, {}
        for key, value in sent.items():
            name = key if key in form.properties else self._name(key, form, path)
            if name != key and key not in form.own_names:
                self.sent_keys[*path, name] = key
            if not (shape := form.member(name)) or name in form.own_names:
                known = ", ".join(map(self._known_as, form.properties)) or "none"
                self._refuse((*path, key), f"unknown argument (known: {known})")
            elif name in read or (name != key and name in sent):
                self._refuse(
                    (*path, key), f"is there twice, once {'by another name' if key in form.own_names else 'as a token'}"
                )
            elif value is None and name in optional and not shape.admits(None) and not shape.keyword("nullClears"):
                continue  # Some models must fill in every argument, and say "left out" this way.
            elif value is None and name in optional and not self._wraps and shape.defaults_to_null:
                self._send((*path, name), None)  # To a function the two are the same, so they are to policy.
            else:
                read[name] = self.read(value, shape, (*path, name))
                if value is None and name in optional and shape.keyword("default") is None:
                    self.nulls += [] if shape.keyword("nullClears") else [(*path, name)]
        for name, shape in form.with_defaults.items():
            if name not in read:
                read |= self._default(name, shape, (*path, name))
        return read

    def _default(self, name: str, shape: Shape, path: Path) -> JsonObject:
        """Return the member that a default adds, if it can be read."""
        values, defaults, spellings = len(self.values), len(self.defaults), len(self.as_sent)
        default, filled, problems, self.problems = shape.keyword("default"), len(self.filled), self.problems, []
        try:
            value = self.read(default, shape, path)
        except Refusal as refusal:
            self.problems.append(str(refusal))
        failed, self.problems = self.problems, problems
        del self.as_sent[spellings:], self.filled[filled:]
        if failed:
            # That is the schema's fault. The back end may use the default anyway, so policy is told where it aims.
            del self.values[values:], self.defaults[defaults:]
            if role := shape.keyword("x-role"):
                self.values += [self._entry((*path, *at), None, each, role, None) for at, each in wire.scalars(default)]
            if not shape.admits(default):
                return {}
            value = default
        self.filled.append(path)
        # Policy judges where a call is aimed, so the back end must not be left to choose that.
        if failed or not any(each["role"] for each in self.values[values:]):
            self.defaults[defaults:] = [list(path)]
        return {name: value}

    def _name(self, key: str, form: Form, path: Path) -> str:
        """Return the back end's name for a key. No schema can let a token in one pass, so it is always guarded."""
        if key in form.own_names:
            return form.own_names[key]
        return self._restored(key, None, (*path, key, _OWN_KEY), is_guarded=True)

    def _token(self, restored: Value, shape: Shape, path: Path) -> Json:
        if restored.kind not in shape.kinds:
            wanted = " or ".join(f"{token_syntax.prefix(kind)}_" for kind in shape.kinds)
            raise self._refusal("token_not_allowed", path, f"takes only a token that starts with {wanted}")
        # A name that was read as `zoe.marchetti` or `203.0.113[.]5` is meant as what it stands for.
        text = restored.plain if restored.name != restored.base else restored.text
        self._spend(len(text), path)
        return self._scalar(_mended(text, shape), shape, (restored.kind,), path, restored)

    def _text(self, text: str, shape: Shape, path: Path) -> str:
        mode = shape.keyword("x-tokens")
        if mode == "keep" and not shape.kinds:
            return text
        if mode == "restore" or not (mode or shape.kinds):
            real = self._restored(text, shape.keyword("x-role"), path, is_guarded=not mode)
            return self._as_judged(real, self._issued.exactly(text), shape, path)
        if "url" in shape.kinds and not mode and self._starts_at_a_site(text):
            return self._restored(text, None, path, is_guarded=True)
        stranger = self._issued.has_strangers(text, shape.kinds)
        # A miscopied token must not pass for a literal, such as a user name or a new password.
        if shape.kinds and (stranger or _is_near_token(text, shape.kinds)):
            raise self._refusal("unknown_token", path, _NOT_ISSUED)
        if stranger or self._issued.within(text):
            rule = "takes a token only as its whole value" if shape.kinds else "takes no tokens"
            raise self._refusal("token_not_allowed", path, rule)
        return text

    def _starts_at_a_site(self, link: str) -> bool:
        """Whether a link's one token is its start, as in `https://HOST_…/hours` or `URL_…/page/2`."""
        scheme = next(filter(link.startswith, links.SCHEMES), "")
        first, *rest = re.split("[/?#:]", link.removeprefix(scheme), maxsplit=1)
        site = self._issued.exactly(first)
        is_a_site = site is not None and site.kind in (("host", "ip") if scheme else ("url",))
        return is_a_site and not any(map(self._issued.within, rest))

    def _as_judged(self, real: str, whole: Value | None, shape: Shape, path: Path) -> str:
        """Return the canonical form of a text that was one token, so that a respelling gets no limit of its own."""
        if whole and whole.kind in _RESPELT and shape.admits("") and not shape.keyword("x-case"):
            with suppress(ValueError):
                if (canonical := kinds.canonical((whole.kind,), real)[1]) != real:
                    self._send(path, real)
                    return canonical
        return real

    def _restored(self, text: str, role: str | None, path: Path, *, is_guarded: bool) -> str:
        if "_" not in text:
            return text
        if self._issued.has_strangers(text):
            raise self._refusal("unknown_token", path, _NOT_ISSUED)
        key = wire.last_key(path)
        try:
            passage = self._issued.restore(text, self._room, key)
        except wire.TooLarge:
            raise self._too_large(path) from None
        self._spend(len(passage.text), path)
        joined = passage.joined_words()
        for each in dict.fromkeys(value for *_, value in passage.spans if value.kind != token_syntax.TEXT):
            canonical = each.plain or each.text
            with suppress(ValueError):
                canonical = kinds.canonical((each.kind,), canonical)[1]
            entry = self._entry(path, each.kind, canonical, role, each)
            entry["embedded"] = True
            if each.text and each.text != canonical:
                entry["written"] = each.text
            if each in joined:
                entry["joined"] = joined[each]
            self.values.append(entry)
            if is_guarded:
                self.guarded[path] = passage
        return passage.text

    def _scalar(self, value: Json, shape: Shape, of: tuple[str, ...], path: Path, token: Value | None = None) -> Json:
        kind, role = None, shape.keyword("x-role")
        if of:
            # A number is read as its digits, so that 167772161 is no way around the rules for an address.
            try:
                kind, text = kinds.canonical(of, str(value))
                if isinstance(value, str) and (named := kinds.as_named(kind, value)) != text:
                    self._send(path, named)
            except ValueError as error:
                return self._refuse(path, str(error))
            value = text if isinstance(value, str) else value
        elif shape.suggested_kinds and isinstance(value, str):
            with suppress(ValueError):
                kind, text = kinds.canonical(shape.suggested_kinds, value)
                self.values.append(self._entry(path, kind, text, role, token))
                return value
        if kind or role:
            self.values.append(self._entry(path, kind, value, role, token))
        return value

    def _entry(self, path: Path, kind: str | None, value: Json, role: str | None, token: Value | None) -> ValueEntry:
        entry: ValueEntry = {"path": list(path), "kind": kind, "value": value, "role": role, "token": None}
        if token:
            source = self._issued.sources.get(token.base, Source())
            entry |= {"token": token.token, "returned_by": sorted(source.executors), "in_request": source.in_request}
        return {**entry, **kinds.details(kind, str(value))} if kind else entry

    def _send(self, path: Path, value: Json) -> None:
        self.as_sent.append({"path": list(path), "value": value})

    def _spend(self, size: int, path: Path) -> None:
        self._room -= size
        if self._room < 0:
            raise self._too_large(path)

    def _refuse(self, path: Path, text: str) -> None:
        if len(self.problems) < _MAX_PROBLEMS:
            self.problems.append(self.problem(path, text))

    def _refusal(self, code: str, path: Path, text: str) -> Refusal:
        return Refusal(code, f"{self.problem(path, text)}.")

    def _too_large(self, path: Path) -> Refusal:
        return self._refusal("invalid_arguments", path, "is too large once its tokens are restored")

    @cached_property
    def _shown_names(self) -> dict[str, str]:
        """The names that the agent knows arguments by, unless it has used their own."""
        if not self._tool.shown_names:
            return {}
        used = {part for path, _ in wire.scalars(self._sent) for part in path}
        return {name: shown for name, shown in self._tool.shown_names.items() if name not in used}

    def _known_as(self, part: str | int) -> str:
        return self._shown_names.get(part, part) if isinstance(part, str) else str(part)

    def as_shown(self, message: str) -> str:
        for name, shown in self._shown_names.items():
            message = message.replace(wire.dumps(name).decode(), f'"{shown}"')
        return message

    def problem(self, path: Path, text: str) -> str:
        sent = (str(self.sent_keys.get(path[:end], self._known_as(part))) for end, part in enumerate(path, 1))
        # A long name is dropped rather than cut, because half of a value would slip past the tokenizer.
        parts = (part if len(part) <= _MAX_NAME else "…" for part in sent)
        return f"`{'.'.join(parts) or 'arguments'}`: {text if len(text) <= 500 else _NO_MATCH}"


def _is_near_token(text: str, of: tuple[str, ...]) -> bool:
    head, _, name = text.strip().rpartition("_")
    return head in map(token_syntax.prefix, of) and re.fullmatch(r"[0-9A-Za-z]{8,16}", name) is not None


def _is_whole(value: Json) -> bool:
    return isinstance(value, float) and abs(value) < _EXACT_FLOATS and Decimal(repr(value)) == int(value)


def _mended(value: Json, shape: Shape) -> Json:
    if shape.admits(value):
        return value
    if _is_whole(value) and shape.admits(0):
        return int(value)
    if isinstance(value, str):
        # "150.00" for a whole number of cents may mean dollars, so a decimal point is not dropped from text.
        with suppress(wire.BadJson):
            if (parsed := wire.loads(value.encode())) is not None and shape.admits(parsed):
                return parsed
    return value
