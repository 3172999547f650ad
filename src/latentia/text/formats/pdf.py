"""The text of a PDF, without its running headers, footers and page numbers."""

import collections
import math
import re
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw

from latentia.text.formats.prose import ENCRYPTED, SCANNED, Prose, Unreadable
from latentia.text.formats.running import is_page_number, line_key

_MARGIN = 0.12  # of a page's height, at its top and at its bottom
_HYPHEN_AT_END = re.compile("[\x02\ufffe](?:\r\n)?")  # as PDFium writes one
_ARABIC_WORD = re.compile("[\u0620-\u065f\u066e-\u06d3\ufb50-\ufdff\ufe70-\ufefc]{2,}")


class _Page(NamedTuple):
    lines: list[str]
    margins: set[str]  # the keys of the lines at its top and bottom
    is_scanned: bool


def _backward_words(text: pypdfium2.PdfTextPage) -> set[str]:
    """Return the Arabic words that come from left to right. PDFium gives many of a browser's so, beside sound ones."""
    codes = (pypdfium2.raw.FPDFText_GetUnicode(text, place) for place in range(text.count_chars()))
    backward, forward = set[str](), set[str]()
    for word in _ARABIC_WORD.finditer("".join(chr(min(code, 0xFFFF)) for code in codes)):
        first, last = text.get_charbox(word.start()), text.get_charbox(word.end() - 1)
        rightwards, upwards = last[0] - first[0], last[1] - first[1]
        angle = pypdfium2.raw.FPDFText_GetCharAngle(text, word.start())  # clockwise
        is_backward = rightwards * math.cos(angle) - upwards * math.sin(angle) > 0
        (backward if is_backward else forward).add(word[0])
    return backward - forward


def _lines(text: str, backward: set[str]) -> list[str]:
    if backward:
        text = _ARABIC_WORD.sub(lambda word: word[0][::-1] if word[0] in backward else word[0], text)
    return [line.strip() for line in _HYPHEN_AT_END.sub("-\n", text).splitlines() if line.strip()]


def _read_page(page: pypdfium2.PdfPage) -> _Page:
    text = page.get_textpage()
    whole = text.get_text_bounded()
    backward = _backward_words(text) if _ARABIC_WORD.search(whole) else set()
    lines = _lines(whole, backward)
    _, bottom, _, top = page.get_bbox()
    margin = _MARGIN * (top - bottom)
    edges = _lines(
        f"{text.get_text_bounded(bottom=top - margin)}\n{text.get_text_bounded(top=bottom + margin)}", backward
    )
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
