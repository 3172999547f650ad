"""The text of a Word file: its paragraphs, tables, text boxes and notes, with tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterator

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement

from latentia.io.source import is_bomb
from latentia.text.formats.prose import ENCRYPTED, TOO_LARGE, Prose, Unreadable
from latentia.text.markup import NOTE_NUMBERS

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # in which Word wraps a file that has a password
_MOST_XML = 256 << 20
_CHARACTERS = {qn("w:tab"): "\t", qn("w:ptab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_LEFT_OUT = {
    *map(qn, ("w:del", "w:moveFrom", "w:pPr", "w:rPr", "w:rt")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",  # a text box's second copy
}
_TEXT, _PARAGRAPH, _RUN, _VALUE = map(qn, ("w:t", "w:p", "w:r", "w:val"))
_CONTROL, _SYMBOL = qn("w:sdt"), qn("w:sym")
_STYLE = f"{qn('w:pPr')}/{qn('w:pStyle')}"
_HIDDEN = f"{qn('w:rPr')}/{qn('w:vanish')}"
_RAISED = f"{qn('w:rPr')}/{qn('w:vertAlign')}[@{_VALUE}='superscript']"
_PLACEHOLDER = f"{qn('w:sdtPr')}/{qn('w:showingPlcHdr')}"  # "Click here to enter text"
_CONTENTS = f"{qn('w:sdtPr')}/{qn('w:docPartObj')}/{qn('w:docPartGallery')}[@{_VALUE}='Table of Contents']"
_GREEK = dict(zip("abcdefghiklmnopqrstuwxyzDFGLPQSWXY", "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ", strict=True))


def _symbol(element: BaseOxmlElement) -> str:
    """The Symbol font has the Greek letters in the places of Latin ones. Other symbols are pictures."""
    letter = chr(int(element.get(qn("w:char"), "0"), 16) & 0xFF)
    return _GREEK.get(letter, " ") if element.get(qn("w:font")) == "Symbol" else " "


def _is_shown(element: BaseOxmlElement) -> bool:
    """Hidden text is not prose, and a table of contents repeats the headings."""
    if element.tag == _RUN and (hidden := element.find(_HIDDEN)) is not None:
        return hidden.get(_VALUE) in ("0", "false", "off")
    if element.tag == _PARAGRAPH and (style := element.find(_STYLE)) is not None:
        return not style.get(_VALUE, "").startswith("TOC")
    if element.tag == _CONTROL:  # the names of styles are translated, and those of galleries are not
        return element.find(_PLACEHOLDER) is None and element.find(_CONTENTS) is None
    return element.tag not in _LEFT_OUT


def _pieces(parent: BaseOxmlElement) -> Iterator[str]:
    """`Paragraph.text` would miss tracked insertions, content controls and text boxes."""
    for element in filter(_is_shown, parent):
        if element.tag == _TEXT:
            yield element.text or ""
        elif element.tag in _CHARACTERS:
            yield _CHARACTERS[element.tag]
        elif element.tag == _SYMBOL:
            yield _symbol(element)
        elif element.tag == _PARAGRAPH:
            yield from ("\n", *_pieces(element), "\n")
        elif element.tag == _RUN and element.find(_RAISED) is not None:
            raised = "".join(_pieces(element))
            yield f" {raised} " if NOTE_NUMBERS.fullmatch(raised.strip()) else raised
        else:
            yield from _pieces(element)


def read_word(data: bytes) -> Prose:
    """Headers, footers and comments are parts of their own, and are not read."""
    if data.startswith(_COMPOUND_FILE):
        raise Unreadable(f"{ENCRYPTED}, or in Word's format from before 2007")
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    xml_size = sum(member.file_size for member in members if member.filename.endswith(".xml"))
    if xml_size > _MOST_XML or is_bomb(sum(member.file_size for member in members), len(data)):
        raise Unreadable(TOO_LARGE)
    document = docx.Document(io.BytesIO(data))
    notes = (
        parse_xml(link.target_part.blob)
        for link in document.part.rels.values()
        if link.reltype in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES)
    )
    return Prose("".join(piece for part in (document.element, *notes) for piece in _pieces(part)).strip())
