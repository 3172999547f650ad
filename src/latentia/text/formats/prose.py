"""What every reader of a document returns or raises."""

from typing import NamedTuple


class Prose(NamedTuple):
    """One document."""

    text: str
    encoding: str = "utf-8"  # in which its text was read
    columns: tuple[tuple[str, str], ...] = ()  # of metadata, by name
    margins: tuple[str, ...] = ()  # lines at a page's edge, which other files may show to be a letterhead
    n_scanned_pages: int = 0


class Unreadable(Exception):
    """A file gives no document. The argument says why, and completes "Skipped 3 files …"."""


DAMAGED = "as damaged"
ENCRYPTED = "as encrypted"
SCANNED = "as scanned, with no text to read (run OCR first)"
TOO_LARGE = "as too large"
OTHER_KIND = "of other kinds"
OWN_OUTPUT = "that latentia wrote"
