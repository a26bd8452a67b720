"""What an argument's name says of its values, and which texts are fit to be written into a policy."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from regogate.privacy.vault.scanner import Scanner
from regogate.protocol import tool_names
from regogate.protocol.words import wordset

Purpose = Literal["private", "quantity", "prose", "passing", "id", "host", "other"]

_SECRETS = wordset(
    "password passwd passphrase passcode pwd secret token credential authorization auth cookie pin otp cvv cvc ssn "
    "apikey signature iban card phone mobile passport birth birthday birthdate dob"
)
_PEOPLE = wordset(
    "user username login handle nickname person assignee owner author reviewer approver manager customer client "
    "patient employee member contact recipient payee payer beneficiary holder sender guest attendee participant "
    "requester reporter who by to cc bcc account email mailbox firstname lastname surname fullname"
)
_PARTS_OF_A_NAME = wordset("first last full given family middle display real")
_LAST_WORDS: dict[Purpose, str] = {
    "private": "street zip postcode postal latitude longitude lat lon lng tel fax",
    "quantity": "amount price total cost fee sum value quantity qty count limit size minor cents usd eur gbp "
    "budget credit discount percent refund balance replicas length duration timeout max",
    "prose": "text body message msg content subject title description summary note comment reason query q "
    "prompt question thought memo search keyword term pattern html markdown",
    "passing": "time timestamp ts date datetime day at since until before after start end cursor offset page "
    "skip line index position seq sequence counter nonce etag sha hash version revision epoch year month week",
    "id": "id uuid guid number no nr num code key port ref",
    "host": "host hostname domain server site url uri link endpoint address target fqdn",
}
_BY_LAST_WORD = {purpose: frozenset(map(tool_names.singular, wordset(some))) for purpose, some in _LAST_WORDS.items()}
_UNITS = wordset("seconds minutes hours days weeks months years lines pages")
_EVENTS = wordset("session run batch request trace ticket order job task thread conversation issue invoice idempotency")
_PAGING = wordset("limit offset page cursor skip sort order size head tail")
_CODE = wordset("code script command cmd python py javascript js node ruby sh terminal")
_SHELLS = wordset("shell bash zsh powershell repl interpreter")
_PLAIN = re.compile(r"[#@.$]?[\w][\w.:/+-]*(?: [\w.:/+-]+){0,3}")
_A_NAME = re.compile(r"[^\W\d_]{2,}[ ,_.-]+[^\W\d_]{2,}")
_OPAQUE = re.compile(r"[0-9](?:[ .-]?[0-9]){5}|(?=[A-Za-z0-9]{16})[A-Za-z]*[0-9]")
_A_TIME = re.compile(r"(?:19|20)[0-9]{2}[-/][01QW]|[0-9]:[0-5][0-9]|[0-9]/[0-9]{1,2}/[0-9]{2}")
_OF_PLACES = frozenset({"host", "url", "ip", "cidr"})
_LONGEST = 40


@lru_cache(maxsize=4096)
def purpose_of(argument: str) -> Purpose:
    """Return what an argument is for, as far as its name says."""
    words = [*map(tool_names.singular, tool_names.words(argument))] or [""]
    *before, last = words
    found: Purpose = next((purpose for purpose, some in _BY_LAST_WORD.items() if last in some), "other")
    is_counted = not _UNITS.isdisjoint(tool_names.words(argument)[-1:])
    if found == "quantity" or is_counted or (found == "other" and words[0] in ("max", "num", "amount", "price")):
        return "quantity"
    is_a_label = found == "id" or last == "name"
    if not _SECRETS.isdisjoint(words) or last in _PEOPLE or (is_a_label and not _PEOPLE.isdisjoint(before)):
        return "private"
    if last == "name" and (not before or before[-1] in _PARTS_OF_A_NAME):
        return "private"
    if last == "key" and not {"api", "access", "private", "license"}.isdisjoint(before):
        return "private"
    return "passing" if found == "id" and not _EVENTS.isdisjoint(before) else found


def names_its_unit(argument: str) -> bool:
    """Whether an argument's name says what it counts, as `due_days` does."""
    return any(last in _UNITS or last == "percent" for last in tool_names.words(argument)[-1:])


def only_pages(argument: str) -> bool:
    """Whether an argument only says which part of a list to return, or in which order."""
    words = tool_names.words(argument)
    return bool(words) and (words[-1] in _PAGING or words[0] in ("page", "sort") or words == ("max", "results"))


def runs_code(tool: str, argument: str) -> bool:
    """Whether the names say that a tool runs this argument's text, as in `sh(line)` or `run_job(script)`."""
    words = {*tool_names.words(tool)}
    about = {*words, *tool_names.words(argument)[-1:]}
    runs = tool_names.RUNNING
    return bool(words & _SHELLS or words <= runs | _CODE or (words & runs and about & _CODE))


def is_a_time(text: str) -> bool:
    """Whether a text holds a date or a time of day."""
    return bool(_A_TIME.search(text))


def is_short(text: str) -> bool:
    """Whether a text is a word or a few, as an enumeration has."""
    return len(text) <= _LONGEST and bool(_PLAIN.fullmatch(text))


@dataclass(frozen=True)
class Discretion:
    """Says which recorded texts may be written down. In doubt, a text may not."""

    scanner: Scanner

    def masked(self, text: str) -> str:
        """Return a text with `[kind]` for each secret or personal value."""
        masked = self.scanner.mask(text)
        return text if _OF_PLACES.issuperset(re.findall(r"\[(\w+)\]", masked)) and "@" not in text else masked

    def is_plain(self, text: str) -> bool:
        """Whether a text can be listed among an argument's values."""
        return is_short(text) and text[0] != "@" and not _OPAQUE.search(text) and self._is_impersonal(text)

    def may_name_folder(self, parent: str, name: str) -> bool:
        """Whether a folder's name can be part of a listed path. That of a home folder must be."""
        return name.isprintable() and "@" not in name and (parent in ("/home", "/Users") or self._is_impersonal(name))

    def _is_impersonal(self, text: str) -> bool:
        is_a_name = any(each[0].istitle() for each in _A_NAME.finditer(text))
        return not is_a_name and self.masked(text) == text
