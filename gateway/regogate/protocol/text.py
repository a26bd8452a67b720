"""Characters that a person can't see, though Python calls them printable."""

import re

# Unicode files these under letters, marks and symbols, yet they draw nothing: fillers, joiners and selectors.
BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    r"\U00016fe4\U0001d159\U000e0100-\U000e01ef]"
)
