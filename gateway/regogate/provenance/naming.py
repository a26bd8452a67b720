"""Whether an operator's request names a value that no detector would pick out, such as a channel or a file's id."""

import re

from regogate.detection.words import EVERYDAY

_QUOTES = "'\"`\u2018\u2019\u201c\u201d"
# What would make the value a part of a longer word, number, address or path.
_BEFORE = r"(?<!\w)(?<!\w[@./:,'\u2019+-])(?<![/$€£])"
_AFTER = r"(?!\w|[@./:,+-]\w|[/%])"
_CUES = frozenset({"id", "named", "called", "titled"})
_NO_CUES = frozenset({"to", "from", "new", "name", "of", "by"})
_LONG_NUMBER = 6


def names(request: str, value: str, nouns: str) -> bool:
    """`nouns` has the argument's name and kind. An ordinary word or a small number counts only if it is pointed at."""
    if not (words := value.split()):
        return False
    cues = (_CUES | {word.removesuffix("s") for word in re.findall(r"[a-z]+", nouns.lower())}) - _NO_CUES
    for match in re.finditer(_BEFORE + r"\s+".join(map(re.escape, words)) + _AFTER, request, re.IGNORECASE):
        before, after = request[max(match.start() - 40, 0) : match.start()], request[match.end() : match.end() + 40]
        is_exact = match[0].split() == words
        # Ids and passwords differ by case; the names of people and channels do not.
        if not is_exact and not value.replace(" ", "").isalpha():
            continue
        if (is_exact and _stands_out(value)) or _is_pointed_at(before, after, cues, is_number=value.isdigit()):
            return True
    return False


def _stands_out(value: str) -> bool:
    if not any(map(str.isalpha, value)):
        return sum(map(str.isdigit, value)) >= _LONG_NUMBER
    words = value.split()
    return any(
        len(word) > 1 and word.lower() not in EVERYDAY and not (word.isalpha() and word.islower()) for word in words
    )


def _is_pointed_at(before: str, after: str, cues: frozenset[str], *, is_number: bool) -> bool:
    if before.endswith(("#", "@")) or (before.endswith(tuple(_QUOTES)) and after.startswith(tuple(_QUOTES))):
        return True
    earlier = re.search(r"(\w+):?\s+\Z", before)
    # "The general channel" names a channel, but "13 files" no file.
    later = None if is_number or not before.lower().endswith("the ") else re.match(r"\s+(\w+)", after)
    return any(word and word[1].lower().removesuffix("s") in cues for word in (earlier, later))
