"""Where sentences end."""

import re

import numpy as np

from latentia.core.arrays import IntArray

_END = re.compile(r"(?:[.!?…؟।]++[\"”’'»)\]]*+\s++|[。！？]++[」』”）]*+\s*+|\n[ \t\r]*+\n\s*+)(?=\S)")
_SHORT_FORM = re.compile(
    r"(?:^|[\s.(])(?:[^\W\d]|mr|mrs|ms|dr|prof|st|gen|sen|rep|gov|vs|cf|ca|bzw|nr|hr|fr|mme)$", re.IGNORECASE
)


def sentence_starts(text: str) -> IntArray:
    """Return the offsets at which sentences start, from 0. A full stop after an initial or a title ends none."""
    ends = (
        match.end()
        for match in _END.finditer(text, len(text) - len(text.lstrip()))
        if match[0] != ". " or not _SHORT_FORM.search(text[max(match.start() - 6, 0) : match.start()])
    )
    return np.array([0, *ends], np.int64)
