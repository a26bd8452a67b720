"""A text with only the class of each character kept, in which a layout is a fixed string and so quick to find."""

import string

from regogate.privacy.detection.page import Page

_CLASSES = bytes.maketrans(f"{string.ascii_lowercase}{string.digits}.-".encode(), b"a" * 26 + b"9" * 10 + b"  ")


def shape_of(page: Page) -> bytes:
    """Return the text with `a` for each letter, `9` for each digit, and a space for a dot or a dash."""
    return page.lower.encode("ascii", "replace").translate(_CLASSES)
