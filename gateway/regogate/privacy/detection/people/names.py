"""Reads a name at a given place, and weighs its words against the evidence for a name being there."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from regogate.privacy.detection.people.search import Span
from regogate.privacy.detection.people.vocabulary import (
    NOT_A_PERSON,
    PARTICLES,
    TITLES,
    Word,
    classify,
    is_proper_noun,
    is_well_known,
)


class Evidence(IntEnum):
    """How strongly the context says that a name stands here. Less evidence needs more name-like words."""

    SLIGHT = 1  # "by": a given name and a surname
    SOME = 2  # "this is": a given name, or two words that are not English
    STRONG = 3  # "Dear": one word that is not English
    CERTAIN = 4  # "Mrs": nearly any word


class _Part(NamedTuple):
    start: int
    end: int
    word: Word | None  # None for an initial.
    is_particle: bool = False


_MOST_WORDS = 7
_WORD = re.compile(r"[A-Za-z]{1,30}+(?:(?:-|'(?![sS]\b|(?:m|ll|d|ve|re|t)\b))[A-Za-z]{1,30}+){0,3}+")
# After these a word is a name in code, a host or an e-mail address.
_GOES_ON = re.compile(r"[\w(\[@=\\]|[./-]\w|::|'t\b|<[A-Za-z]++[>,<\[]")
_CAPITALISED = re.compile(
    r"(?:[ae]l-|[dl]'|[A-Z]')?(?:Ma?c|De|Di|Da|Du|La|Le|Van|Fitz)?[A-Z][a-z]*+(?:['-](?:Ma?c)?[A-Za-z][a-z]*+)*+|[A-Z'-]++"
)
_CAPITALS_AFTER = re.compile(r",?(?: (?:& )?[A-Z][A-Za-z]{1,20}+){1,2}")
_NICKNAME = re.compile(r""" ["'(][A-Z][a-z]{1,15}+["')](?= [A-Z])""")
_WRAP = re.compile(r" ?\r?\n[ \t>]{0,16}+")
_WRAPPED_AT = 55
_AND = re.compile(r",? (?:and|&|und|et|or) |, ")
_WORDS_BACKWARDS = re.compile(r"(?:\.?[A-Za-z'-]{1,40}+(?: ,?|(?!\w))){1,6}")
_STARTS = re.compile(r"(?<![\w'.-])[A-Za-z]")
_GIVEN = (Word.GIVEN, Word.GIVEN_OR_WORD)
_NAMELIKE = (Word.GIVEN, Word.UNKNOWN)


def read(text: str, place: int, evidence: Evidence, *, any_case: bool = False) -> tuple[int, int] | None:
    """Return the span of the name that starts at `place`, without its titles."""
    for _ in range(4):
        title = _WORD.match(text, place)
        if not title or title[0].lower() not in TITLES:
            break
        place = title.end() + text.startswith(".", title.end())
        place += text.startswith(" ", place)
        evidence = max(evidence, Evidence.STRONG)
    parts = _parts(text, place, evidence, any_case)
    if not parts or not _is_name(text, parts, evidence):
        return None
    return place, parts[-1].end


def read_inverted(text: str, place: int, evidence: Evidence, *, any_case: bool = False) -> tuple[int, int] | None:
    """Like `read`, but also take `Lee, Ann`."""
    family = _parts(text, place, Evidence.CERTAIN, any_case)
    if 0 < len(family) <= 2 and text.startswith(",", end := family[-1].end):
        given = _parts(text, end + 1 + text.startswith(" ", end + 1), Evidence.STRONG, any_case)
        if 0 < len(given) <= 3 and (len(family) == 1 or family[0].word not in _GIVEN):
            is_whole = family[0].word is not Word.WORD or evidence > Evidence.SOME
            if is_whole and _is_name(text, given + family, min(evidence, Evidence.SOME)):
                return place, given[-1].end
    return read(text, place, evidence, any_case=any_case)


def read_backwards(text: str, end: int, evidence: Evidence) -> Iterator[Span]:
    """Find the longest name that ends at `end`."""
    if words := _WORDS_BACKWARDS.match(text[max(end - 100, 0) : end][::-1]):
        first = end - words.end()
        for word in _STARTS.finditer(text, first, end):
            if not word[0].isupper() and not text.startswith(("van ", "von ", "de "), word.start()):
                continue
            if evidence < Evidence.STRONG and is_well_known(text[word.start() : end]):
                return
            is_quoted = text[word.start() - 1 : word.start()] == '"'
            span = (read_inverted if is_quoted else read)(text, word.start(), evidence)
            if span and span[1] >= end - 1:
                yield *span, "person"
                return


def with_companions(text: str, span: tuple[int, int] | None) -> Iterator[Span]:
    """Report a name, and those that are listed after it: "Ann, Bob and Chidi"."""
    for _ in range(12):
        if not span:
            return
        yield *span, "person"
        if (rest := _past_line_break(text, *span)) is not None:
            yield *(span := rest), "person"
        joint = _AND.match(text, span[1])
        span = read(text, joint.end(), Evidence.SOME) if joint else None
        # After a comma alone, two unknown words are as likely to be a town or a firm.
        if span and joint and joint[0] == ", " and not starts_with_given_name(text, span):
            return


def _past_line_break(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Return the surname that wrapping has put on the line after a given name."""
    wrap = _WRAP.match(text, end)
    if not wrap or " " in text[start:end] or end < _WRAPPED_AT or "\n" in text[end - _WRAPPED_AT : end]:
        return None
    parts = _parts(text, wrap.end(), Evidence.SOME, any_case=False)
    return (wrap.end(), parts[-1].end) if parts else None


def starts_with_given_name(text: str, span: tuple[int, int]) -> bool:
    """Return whether a name opens with a known given name, which must be nothing else if it stands alone."""
    first, *others = text[slice(*span)].lower().split()
    return classify(first) in (_GIVEN if others else (Word.GIVEN,))


def _parts(text: str, place: int, evidence: Evidence, any_case: bool) -> list[_Part]:
    """Return the words and initials from `place` on that could belong to one name."""
    parts: list[_Part] = []
    for _ in range(_MOST_WORDS):
        if not (match := _WORD.match(text, place)):
            break
        written, end = match[0], match.end()
        lower = written.lower()
        if len(written) == 1 and (written.isupper() or (any_case and lower not in PARTICLES)):
            has_stop = text.startswith(".", end)
            if (
                written in "AIai" and not (_is_middle(text, end + has_stop, parts) or (has_stop and not parts))
            ) or _is_code(text, end):
                break
            parts.append(_Part(place, end, None))
            place = end + has_stop
            place += text.startswith((" ", "-"), place)
            continue
        if _GOES_ON.match(text, end):
            break
        if lower in PARTICLES and (written.islower() or lower == "st"):
            end += lower == "st" and text.startswith(".", end)
        elif not (any_case or _CAPITALISED.fullmatch(written)):
            break
        elif _continues(parts, word := classify(lower), written, evidence) and not (parts and _is_label(text, match)):
            parts.append(_Part(place, end, word, lower in PARTICLES))
        else:
            break
        if nickname := _NICKNAME.match(text, end):
            end = nickname.end()
        if not text.startswith(" ", end):
            break
        place = end + 1
    return parts


def _is_code(text: str, end: int) -> bool:
    return bool(_GOES_ON.match(text, end)) and not (text[end] in ".-" and text[end + 1].isupper())


def _is_middle(text: str, end: int, parts: list[_Part]) -> bool:
    return bool(parts) and text.startswith(" ", end) and text[end + 1 : end + 2].isupper()


def _is_label(text: str, word: re.Match[str]) -> bool:
    return text.startswith(":", word.end()) and classify(word[0].lower()) is Word.WORD


def _continues(parts: list[_Part], word: Word, written: str, evidence: Evidence) -> bool:
    if word is Word.NEVER:
        return False
    words = [part.word for part in parts if part.word]
    if parts and written.isupper() and len(written) < 3 and word is not Word.GIVEN:
        return False
    if word is not Word.WORD:
        return True
    if written.islower():
        return False
    if not words:
        return evidence >= Evidence.STRONG
    # Any word may be a surname, but only straight after a given name or a particle.
    return parts[-1].is_particle or (len(words) == 1 and (words[0] in _GIVEN or evidence is Evidence.CERTAIN))


def _ends_as_organisation(text: str, end: int) -> bool:
    following = _CAPITALS_AFTER.match(text, end)
    if not following:
        return False
    words = following[0].lower().replace(",", " ").split()
    return words[0] in ("inc", "llc", "ltd") if following[0][0] == "," else not NOT_A_PERSON.isdisjoint(words)


def _is_name(text: str, parts: list[_Part], evidence: Evidence) -> bool:
    words = [part.word for part in parts if part.word]
    if not words:
        return False
    if evidence is Evidence.CERTAIN:
        return True
    first, several, written = words[0], len(parts) > 1, text[parts[0].start : parts[-1].end]
    if written.startswith(("San ", "Santa ", "Sao ", "Saint ")) or (
        evidence < Evidence.STRONG and is_well_known(written)
    ):
        return False
    # "Ann Lee Support Team" signs a letter, but "Ann Lee Foundation" is mentioned in one.
    if _ends_as_organisation(text, parts[-1].end) and (first is not Word.GIVEN or evidence < Evidence.STRONG):
        return False
    if first is Word.GIVEN:
        return evidence > Evidence.SLIGHT or (len(words) > 1 and words[1] is not Word.WORD)
    if first is Word.GIVEN_OR_WORD:
        if len(words) > 1:
            return words[1] in _NAMELIKE or evidence > (Evidence.SOME if words[1] is Word.WORD else Evidence.SLIGHT)
        return evidence is Evidence.STRONG or (evidence is Evidence.SOME and not is_proper_noun(written.lower()))
    if evidence is Evidence.SLIGHT:
        return False
    if Word.GIVEN in words:
        return True
    if written.isupper() and (not several or evidence < Evidence.STRONG):
        return False
    if first is Word.WORD:
        return len(words) == 2 and words[1] is Word.UNKNOWN
    if evidence is Evidence.STRONG:
        return Word.UNKNOWN in words or len(words) < len(parts)
    return several and (first is Word.UNKNOWN or (parts[0].word is None and text[parts[0].end] == "."))
