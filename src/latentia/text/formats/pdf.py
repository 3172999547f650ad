"""The text of a PDF, without its running headers, footers and page numbers."""

import collections
import re
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw

from latentia.text.formats.prose import ENCRYPTED, SCANNED, Prose, Unreadable
from latentia.text.formats.running import is_page_number, line_key

_MARGIN = 0.12  # of a page's height, at its top and at its bottom
_HYPHEN_AT_END = re.compile("[\x02\ufffe](?:\r\n)?")  # as PDFium writes one


class _Page(NamedTuple):
    lines: list[str]
    margins: set[str]  # the keys of the lines at its top and bottom
    is_scanned: bool


def _lines(text: str) -> list[str]:
    return [line.strip() for line in _HYPHEN_AT_END.sub("-\n", text).splitlines() if line.strip()]


def _read_page(page: pypdfium2.PdfPage) -> _Page:
    text = page.get_textpage()
    lines = _lines(text.get_text_bounded())
    _, bottom, _, top = page.get_bbox()
    margin = _MARGIN * (top - bottom)
    edges = _lines(text.get_text_bounded(bottom=top - margin)) + _lines(text.get_text_bounded(top=bottom + margin))
    is_scanned = not lines and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    page.close()
    return _Page(lines, set(map(line_key, [*lines[:1], *edges, *lines[-1:]])), is_scanned)


def read_pdf(data: bytes) -> Prose:
    """A line in the margin is a running one if it stands so on three pages, or on two of at most four."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED) from None
        raise
    with document:
        pages = list(map(_read_page, document))
    repeats = collections.Counter(key for page in pages for key in page.margins)
    least = 2 if len(pages) <= 4 else 3
    lines, margins = [], set()
    for page in pages:
        for line in page.lines:
            if (key := line_key(line)) in page.margins:
                margins.add(key)
                if repeats[key] >= least or is_page_number(key):
                    continue
            lines.append(line)
    if not lines:
        if not any(page.lines for page in pages):
            raise Unreadable(SCANNED)
        lines = [line for page in pages for line in page.lines]  # pages that are all alike have no header to tell
    return Prose("\n".join(lines), margins=tuple(margins), n_scanned_pages=sum(page.is_scanned for page in pages))
