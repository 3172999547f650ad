"""XML as elements that know their lines. A DTD is allowed, but no entity, and nothing is fetched."""

import dataclasses
import re
from xml.sax import SAXParseException, handler
from xml.sax.expatreader import ExpatParser
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException, expatreader

from latentia.core.errors import InputError
from latentia.network.formats.draft import MOST_DEPTH, Draft

_DECLARATION = re.compile(r"\A\s*+<\?xml[^>]*+>", re.IGNORECASE)  # the text is decoded, and JavaBayes' is malformed
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ESCAPES = str.maketrans(
    {letter: f"&#{ord(letter)};" for letter in '"\t\n\r'} | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)


@dataclasses.dataclass(slots=True)
class Element:
    """Tags and the names of attributes are in lower case, without a namespace."""

    tag: str
    line: int
    attributes: dict[str, str]
    children: list["Element"] = dataclasses.field(default_factory=list)
    pieces: list[str] = dataclasses.field(default_factory=list)

    @property
    def text(self) -> str:
        """What stands between its tags."""
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        """Return the children with any of these tags."""
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> "Element":
        """Return the only child with this tag."""
        if len(found := self.all(tag)) != 1:
            raise InputError(f"<{self.tag}> needs one <{tag}>, and has {len(found):,}.")
        return found[0]


class _Parser(expatreader.DefusedExpatParser):
    def reset(self) -> None:
        super().reset()
        self._parser.buffer_text = True  # or each line and each character reference is a call, and a string


class _Builder(handler.ContentHandler):
    def __init__(self, parser: ExpatParser, draft: Draft) -> None:
        super().__init__()
        self.parser = parser
        self.draft = draft
        self.open = [Element("file", 1, {})]

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.draft.count()
        if len(self.open) > MOST_DEPTH:
            raise InputError(f"Elements are nested over {MOST_DEPTH} deep, which is the limit.")
        attributes = {key.lower(): attrs[key] for key in ("id", "type", "TYPE", "dynamic", "app") if key in attrs}
        element = Element(name.rpartition(":")[2].lower(), self.parser.getLineNumber(), attributes)
        self.open[-1].children.append(element)
        self.open.append(element)

    def endElement(self, name: str) -> None:
        self.open.pop()

    def characters(self, content: str) -> None:
        self.open[-1].pieces.append(content)


def read_xml(text: str, draft: Draft) -> Element:
    """Return a parent of the root element."""
    parser = _Parser(forbid_dtd=False, forbid_entities=True, forbid_external=False)
    parser.setFeature(handler.feature_external_ges, False)
    parser.setContentHandler(builder := _Builder(parser, draft))
    try:
        parser.feed(_DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text).encode("utf-8", "replace"))
        parser.close()
    except SAXParseException as error:
        draft.line = error.getLineNumber() or 0
        raise InputError(f"The XML is not well formed ({error.getMessage()}).") from None
    except DefusedXmlException:
        draft.line = parser.getLineNumber()
        raise InputError("It declares an XML entity, which could expand without limit. Remove <!ENTITY>.") from None
    except InputError:
        draft.line = parser.getLineNumber()
        raise
    return builder.open[0]


def escaped(text: str) -> str:
    """Return text for an element or for an attribute in double quotes."""
    return _NOT_XML.sub("\ufffd", text).translate(_ESCAPES)
