"""Dates, amounts and measurements, which no label nearby turns into someone's number."""

import re

NO_COUNT = r"(?![0-9]{1,2}(?: ?(?:[ap]\.?m|h|hours|hrs|days|times|[uU]hr)\b|:[0-9]|/7\b|-[0-9]{1,2} ?[ap]m))"
"""For use after a space, to keep a time or a count out of a number's last group: `… 0958 24 hours`."""

_DAY, _MONTH, _YEAR = r"(?:0?[1-9]|[12][0-9]|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:19|20)[0-9]{2}"
_DATE = re.compile(
    rf"(?:{_YEAR}([./-]){_MONTH}\1{_DAY}|{_DAY}([ ./-]){_DAY}\2{_YEAR}"
    rf"|{_YEAR} ?[ /\u2013-] ?{_YEAR}(?! [0-9])|{_MONTH}/{_YEAR})"
    rf"(?![0-9]|[./-][0-9]{{1,3}}\b)|{_DAY}([./-]){_DAY}\3[0-9]{{2}}(?![0-9]|[./-][0-9]| [0-9]{{3}})"
    r"|[0-2]?[0-9]\.[0-5][05] ?- ?[0-2]?[0-9]\.[0-5][05](?![0-9.-]{2})"
    r"|[01][0-9][03]0 ?- ?[12][0-9][03]0(?![0-9]|[ -][0-9])"
)
_CURRENCY = re.compile(r"[$€£¥₹] ?\Z")
_UNIT = re.compile(
    r" ?[%€£$]|,[0-9]{2}(?![0-9,])(?<![ -][0-9]{4},..)| (?:[kmgt]i?b|bytes?|bits|[mnµu]s|sec(?:ond)?s"
    r"|k[mg]|[kmg]?hz|kwh|usd|eur|euros?|gbp|chf|sek|nok|dkk|pln|czk|kr|zł|kč|dollars|pounds|units|items|rows"
    r"|records|times|users|people|habitants|packets|tokens|views|shares|points|minutes|calls|messages)\b(?![:=])",
    re.IGNORECASE,
)
_DECIMAL = re.compile(r"[0-9]+\.[0-9]+|[0-9]{1,3}(?P<mark>[ .])000(?:(?P=mark)000)+|[0-9]{1,3}[ .][0-9]{3}[ .]000")
# In a web server's log, a row of numbers follows the path.
_NUMBER_BEFORE = re.compile(r"(?:[0-9][a-fA-F]?|/\S*)[ \t]+\Z")
_NUMBER_AFTER = re.compile(r"[ \t]+(?:-?[0-9]|[a-f][0-9a-f] [0-9a-f]{2} )")


def is_date(text: str, start: int) -> bool:
    """Return whether a date, a span of years or opening hours start here."""
    return bool(_DATE.match(text, start))


def is_quantity(text: str, start: int, end: int, *, in_a_row: bool = False) -> bool:
    """Return whether a number is an amount. With `in_a_row`, one that has numbers beside it is taken for one too."""
    lead = text[max(start - 24, 0) : start]
    if in_a_row and (_NUMBER_BEFORE.search(lead) or _NUMBER_AFTER.match(text, end)):
        return True
    return bool(_CURRENCY.search(lead[-2:]) or _UNIT.match(text, end) or _DECIMAL.fullmatch(text, start, end))
