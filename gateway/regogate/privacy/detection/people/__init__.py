"""People's names and street addresses, where their shape or their context marks them."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit, Rule
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.people import addresses, fields, mentions
from regogate.privacy.detection.people.addresses import names_a_street
from regogate.privacy.detection.people.fields import field_reader
from regogate.privacy.detection.people.folding import fold
from regogate.privacy.detection.people.search import Searches
from regogate.privacy.detection.people.vocabulary import is_distinctive, may_stand_alone

__all__ = ["RULES", "field_reader", "is_distinctive", "may_stand_alone", "names_a_street"]

_SEARCHES = Searches([*mentions.SEARCHES, *fields.SEARCHES, *addresses.SEARCHES])

_SHORT = 48
_NOT_PLAIN = re.compile(r"[^a-z ,.'?!_-]")
_OPENINGS = ("hi", "he", "dear", "thanks", "i'm", "i am", "this is", "mr", "dr")


def _find(page: Page) -> Iterator[Hit]:
    text = page.text
    # Most strings in a call are a few plain words, which cost less to rule out here than to search.
    is_plain = len(text) < _SHORT and not _NOT_PLAIN.search(text, 1) and "name" not in text
    if is_plain and not text[:1].isdigit() and not page.lower.startswith(_OPENINGS):
        return
    for start, end, kind in _SEARCHES.run(fold(text)):
        yield start, end, kind, text[start:end]


RULES = [Rule(_find, ("person", "street_address"), (" ", "\n", "=", "</", '":', "e:"), 5)]
