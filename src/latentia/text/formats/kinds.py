"""Telling a document's kind by its name and its start, and calling its reader."""

import re
from pathlib import Path

from latentia.core.errors import InputError
from latentia.io.source import decode_as_found, extension
from latentia.text.formats.prose import DAMAGED, TOO_LARGE, Prose, Unreadable

PLAIN, MAIL, MAILBOX, MARKDOWN = "plain", "mail", "mailbox", "markdown"

NAMES = "PDF, Word (.docx), HTML, Markdown, e-mail (.eml, .mbox) and plain text (.txt, .rst or no extension)"
START = 16 << 10  # bytes, by which a file's kind is told

_BY_EXTENSION = {
    **dict.fromkeys(("", ".txt", ".text", ".rst"), PLAIN),
    **dict.fromkeys((".md", ".markdown"), MARKDOWN),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".mbox", ".mbx"), MAILBOX),
    ".eml": MAIL,
    ".pdf": "pdf",
    ".docx": "word",
}
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(From \S+ .*\n)?((?:[A-Za-z][\w-]*:.*\n(?:[ \t].*\n)*){3,})")
_OF_MAIL = re.compile(rb"(?im)^(?:message-id|mime-version|received|return-path|newsgroups):")
_MAILDIR_NAME = re.compile(r"\d{9,}\.[^.]+\..+")  # its time, a unique part and a host
_HTML = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)\b")


def kind_by_name(path: Path) -> str | None:
    """Return the kind of document that a file's name stands for, if any."""
    suffix = extension(path)
    if suffix in _BY_EXTENSION:
        return _BY_EXTENSION[suffix]
    return PLAIN if suffix[1:].isdigit() or suffix == "." or _MAILDIR_NAME.fullmatch(path.name) else None


def kind_by_content(start: bytes, path: Path) -> str:
    """Return the kind of a file whose name says no more than that it is text. Mail is often kept so."""
    if start.startswith(b"%PDF-"):
        return "pdf"
    if _HTML.match(start) and extension(path) != ".txt":
        return "html"
    header = _HEADER.match(start)
    if header and re.search(rb"(?im)^from:", header[2]):
        has_subject = re.search(rb"(?im)^subject:", header[2]) is not None
        if header[1] or _OF_MAIL.search(header[2]) or (has_subject and extension(path) != ".txt"):
            return MAILBOX if header[1] else MAIL
    return PLAIN


def _parse(kind: str, data: bytes, path: Path, encoding: str | None) -> Prose:
    """Each library is imported only where a file needs it."""
    if kind == "pdf":
        from latentia.text.formats.pdf import read_pdf

        return read_pdf(data)
    if kind == "word":
        from latentia.text.formats.word import read_word

        return read_word(data)
    if kind == MAIL:
        from latentia.text.formats.mail import read_mail

        return read_mail(data, path, encoding)
    from latentia.text.formats.web import read_html, read_markdown

    text, encoding = decode_as_found(data, path, encoding)
    return (read_markdown if kind == MARKDOWN else read_html)(text)._replace(encoding=encoding)


def parse(kind: str, data: bytes, path: Path, encoding: str | None) -> Prose | Unreadable | InputError:
    """Return a file's prose, or why it has none."""
    try:
        return _parse(kind, data, path, encoding)
    except (Unreadable, InputError) as refusal:
        return refusal
    except ImportError as error:
        raise InputError(f"{path}: its reader is not installed ({error}). Install latentia again.") from None
    except MemoryError:
        return Unreadable(TOO_LARGE)
    except Exception:  # a parser may raise anything at a damaged file
        return Unreadable(DAMAGED)
