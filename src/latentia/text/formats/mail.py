"""What the sender of an e-mail wrote: the subject and the body, without quoted mail, signature and attachments."""

import codecs
import email
import email.policy
import itertools
import re
from email.message import EmailMessage
from pathlib import Path

from latentia.io.source import decode_as_found
from latentia.text.formats.prose import DAMAGED, ENCRYPTED, Prose, Unreadable
from latentia.text.formats.web import html_text

SENDER, DATE = "sender", "date"

_ENCRYPTED_TYPES = "multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"
# Mail programs write a superset of the charset that they declare, and "us-ascii" when they do not know.
_CHARSETS = {
    **dict.fromkeys(("us-ascii", "ascii")),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("euc-kr", "ks_c_5601-1987"), "cp949"),
    **dict.fromkeys(("tis-620", "windows-874"), "cp874"),
    "iso-8859-1": "cp1252",
    "iso-8859-8-i": "iso-8859-8",
    "shift_jis": "cp932",
}
_PREFIXES = re.compile(
    r"(?:\s*(?:(?:re|aw|sv|antw|odp|fwd?|wg|tr|rv|回复|转发)(?:\[\d+\])? ?[:：]))*\s*", re.IGNORECASE
)
_FORWARDED = re.compile(r"\s*(?:fwd?|wg|tr|rv|转发) ?[:：]", re.IGNORECASE)
_QUOTED_HTML = "blockquote[type=cite], .gmail_quote blockquote, .gmail_attr, .moz-cite-prefix, .yahoo_quoted"
_SIGNATURE_HTML = ".gmail_signature, .moz-signature"
_FROM = "From|Von|De|Da|Van|Från|Fra|Od|От|发件人|差出人"
# The header of an earlier mail, which Outlook and others put above its text in place of marking each line.
_EARLIER_HEADER = re.compile(
    rf"^[ \t]*(?:(?:-{{2,}}[^\n]{{5,80}}-{{2,}}|_{{10,}}|Begin forwarded message:)\s{{1,20}})?"
    rf"\*?(?:{_FROM}) ?[:：].*\n(?:\n?[ \t]*\*?[\w -]{{1,15}}[:：].*(?:\n|$)){{2,}}"
    r"|^[ \t]*-{2,} ?Original Message ?-{2,}[ \t]*$",
    re.MULTILINE,
)
_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev|napisał|писал)|写道|@"
)
_SIGNATURE = re.compile(r"^(?:-- |-----BEGIN PGP SIGNATURE-----|Sent from my \w+(?: \w+)?)$", re.MULTILINE)
# Spaces after the name of a transfer encoding, after a soft line break, or in the empty line that ends a header.
_PADDING = re.compile(rb"(?im)(?:^content-transfer-encoding: *+\S++|=)[ \t]++$|^[ \t]++$(?!\n(?:[ \t]|[\w-]++:))")
_ARMOUR = re.compile(
    r"^-----BEGIN PGP SIGNED MESSAGE-----\n(?:Hash: .*\n)?|^begin [0-7]{3} .+\n(?:[ -`]*\n)+?end$", re.MULTILINE
)


def _without_quotes(body: str) -> str:
    """Drop the lines that start with ">", and "On Monday, Ann wrote:" above them, which may take two lines."""
    kept: list[str] = []
    for is_quoted, lines in itertools.groupby(body.split("\n"), lambda line: line.lstrip().startswith(">")):
        if not is_quoted:
            kept += lines
            continue
        quoted = list(lines)
        if all(line.startswith(">From ") for line in quoted):  # as a mailbox escapes the sender's own line
            kept += [line[1:] for line in quoted]
            continue
        while kept and not kept[-1].strip():
            kept.pop()
        if kept and kept[-1].rstrip().endswith((":", "：")) and _WROTE.search(" ".join(kept[-2:])):
            last = kept.pop()
            if (
                kept
                and not re.search(r"\d", last)
                and re.match(r"(?:On|Am|Le|El|Il|Op|Em|Den|In article) .*\d", kept[-1])
            ):
                kept.pop()
        kept.append("")
    return "\n".join(kept)


def own_words(body: str, is_forwarded: bool) -> str:
    """Return a body without what it quotes. A forwarded mail is the point of the message, and loses only its header."""
    body = _without_quotes(_ARMOUR.sub("", re.sub(r"\r\n?", "\n", body)))
    parts = _EARLIER_HEADER.split(body)
    return "\n\n".join(_SIGNATURE.split(part, maxsplit=1)[0].strip() for part in parts[: 2 if is_forwarded else 1])


def _declared_encoding(part: EmailMessage) -> str | None:
    declared = part.get_content_charset("ascii")
    try:
        codecs.lookup(encoding := _CHARSETS.get(declared, declared) or "")
    except (LookupError, ValueError):
        return None
    return encoding


def _part_text(part: EmailMessage, path: Path, encoding: str | None, is_reply: bool) -> tuple[str, str]:
    payload = part.get_payload(decode=True)
    assert isinstance(payload, bytes)
    text, encoding = decode_as_found(payload, path, _declared_encoding(part) or encoding)
    if part.get_content_subtype() == "html":
        quoted = f"{_QUOTED_HTML}, blockquote" if is_reply else _QUOTED_HTML
        text = html_text(text, f"{quoted}, {_SIGNATURE_HTML}")
    elif str(part.get_param("delsp", "")).lower() == "yes":  # RFC 3676: the space at a line's end was added
        text = re.sub(r"(?<!^--) \r?\n(?!>)", "", text, flags=re.MULTILINE)
    return text, encoding


def _body_parts(part: EmailMessage) -> list[EmailMessage]:
    """Return the parts that a mail program shows as text. An attachment in the middle parts a body in two."""
    if part.is_attachment() or part.get_content_maintype() == "message":
        return []
    if not part.is_multipart():
        return [part] if part.get_content_type() in ("text/plain", "text/html") and not part.get_filename() else []
    inner = [_body_parts(child) for child in part.iter_parts() if isinstance(child, EmailMessage)]
    if part.get_content_subtype() == "alternative":  # the plainest comes first, and is sometimes left empty
        return next((own for own in inner if any(str(leaf.get_payload()).strip() for leaf in own)), [])
    return list(itertools.chain.from_iterable(inner))


def _as_sent(data: bytes) -> bytes:
    """Undo what an editor may have done to a message, and what the parser would silently misread."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16").encode()
    data = re.sub(rb"\r\n?", b"\n", data.removeprefix(codecs.BOM_UTF8).lstrip())
    return _PADDING.sub(lambda found: found[0].rstrip(b" \t"), data) if b" \n" in data or b"\t\n" in data else data


def read_mail(data: bytes, path: Path, encoding: str | None) -> Prose:
    """Read one message. `encoding` is for the parts that declare none."""
    message = email.message_from_bytes(_as_sent(data), policy=email.policy.default)
    if not message.keys():
        raise Unreadable(f"{DAMAGED}, with no mail header")
    if message.get_content_type() in _ENCRYPTED_TYPES or b"\n-----BEGIN PGP MESSAGE-----" in data:
        raise Unreadable(ENCRYPTED)
    if message.get_content_maintype() == "multipart" and not message.is_multipart():
        raise Unreadable(DAMAGED)
    subject = str(message["subject"] or "")
    topic = _PREFIXES.sub("", subject, count=1)
    is_forwarded = bool(_FORWARDED.match(subject))
    is_reply = not is_forwarded and (topic != subject.lstrip() or "in-reply-to" in message)
    parts = [_part_text(part, path, encoding, is_reply) for part in _body_parts(message)]
    body = own_words("\n\n".join(text for text, _ in parts), is_forwarded)
    sent = getattr(message["date"], "datetime", None)
    senders = getattr(message["from"], "addresses", ())
    columns = (
        (DATE, sent.strftime("%Y-%m-%d %H:%M:%S") if sent else ""),  # by the sender's own clock
        (SENDER, senders[0].addr_spec.lower() if senders else ""),
    )
    return Prose(f"{topic}\n\n{body}".strip(), parts[0][1] if parts else "utf-8", columns)
