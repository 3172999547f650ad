"""What the sender of an e-mail wrote: the subject and the body, without quoted mail, signature and attachments."""

import codecs
import email
import email.policy
import itertools
import re
from email.message import EmailMessage
from pathlib import Path

from latentia.io.source import decode_as_found, is_unicode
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
_REPLY = "re|res|aw|sv|antw|odp|ynt|отв|رد|השב|回复|答复|回覆|返信|회신|답장"
_FORWARD = "fwd?|wg|tr|rv|enc|ilt|doorst|пересл|转发|轉寄|転送|전달"
_TAGS = r"(?:\s*\[[^\[\]]{1,40}\])*+"  # of a mailing list or a filter
_PREFIXES = re.compile(rf"(?:{_TAGS}\s*(?:{_REPLY}|{_FORWARD})(?:\[\d+\])?\s?[:：])*\s*", re.IGNORECASE)
_FORWARDED = re.compile(rf"{_TAGS}\s*(?:{_FORWARD})\s?[:：]", re.IGNORECASE)
_QUOTED_HTML = "blockquote[type=cite], .gmail_quote blockquote, .yahoo_quoted"
_FURNITURE_HTML = ".gmail_attr, .moz-cite-prefix, .gmail_signature, .moz-signature"
_FROM = "From|Von|De|Da|Van|Från|Fra|Od|Kimden|Dari|Từ|От|Від|Από|من|מאת|จาก|发件人|寄件者|差出人|보낸 ?사람"
# The header of an earlier mail, which Outlook and others put above its text in place of marking each line.
_EARLIER_HEADER = re.compile(
    rf"^[ \t]*(?:(?:-{{2,}}[^\n]{{5,80}}-{{2,}}|_{{10,}}|Begin forwarded message:)\s{{1,20}})?"
    rf"\*?(?:{_FROM})[ \xa0]?[:：].*\n(?:\n?[ \t]*\*?[\w \xa0-]{{1,15}}[:：].*(?:\n|$)){{2,}}"
    r"|^[ \t]*-{2,} ?Original Message ?-{2,}[ \t]*$",
    re.MULTILINE,
)
_OF_A_MAIL = re.compile(r"@|--|__|\bSent:")  # which the same lines of a memo or a timetable lack
_FIGURE = re.compile(r"\s*>=?\s?[$£€]?\d")  # as in ">50% of patients"
_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev|napisał|писал)|写道|@"
)
_SIGNATURE = re.compile(r"^(?:-- |-----BEGIN PGP SIGNATURE-----|Sent from my \w+(?: \w+)?)$", re.MULTILINE)
# Spaces after the name of a transfer encoding, after a soft line break, or in the empty line that ends a header.
_PADDING = re.compile(rb"(?im)(?:^content-transfer-encoding: *+\S++|=)[ \t]++$|^[ \t]++$(?!\n(?:[ \t]|[\w-]++:))")
_ARMOUR = re.compile(
    r"^-----BEGIN PGP SIGNED MESSAGE-----\n(?:Hash: .*\n)?|^begin [0-7]{3} .+\n(?:[ -`]*\n)+?end$", re.MULTILINE
)


def _without_quotes(body: str, is_reply: bool) -> str:
    """Drop the lines that start with ">", and "On Monday, Ann wrote:" above them, which may take two lines."""
    kept: list[str] = []
    for is_quoted, lines in itertools.groupby(body.split("\n"), lambda line: line.lstrip().startswith(">")):
        if not is_quoted:
            kept += lines
            continue
        quoted = list(lines)
        if not is_reply and all(map(_FIGURE.match, quoted)):
            kept += quoted
            continue
        if all(line.startswith(">From ") for line in quoted):  # as a mailbox escapes the sender's own line
            kept += [line[1:] for line in quoted]
            continue
        while kept and not kept[-1].strip():
            kept.pop()
        if kept and kept[-1].rstrip().endswith((":", "：")) and _WROTE.search(" ".join(kept[-2:])):
            last = kept.pop()
            if (
                kept
                and not re.search(r"\b\d", last)
                and re.match(r"(?:On|Am|Le|El|Il|Op|Em|Den|In article) .*\d", kept[-1])
            ):
                kept.pop()
        kept.append("")
    return "\n".join(kept)


def own_words(body: str, is_reply: bool, is_forwarded: bool) -> str:
    """Return a body without what it quotes. A forwarded mail is the point of the message, and loses only its header."""
    body = _ARMOUR.sub("", re.sub(r"\r\n?", "\n", body))
    if is_forwarded and not _EARLIER_HEADER.search(body):  # some programs mark it as they would a quotation
        body = re.sub(r"(?m)^> ?", "", body)
    body = _without_quotes(body, is_reply)
    is_answer = is_reply or is_forwarded
    headers = [found for found in _EARLIER_HEADER.finditer(body) if is_answer or _OF_A_MAIL.search(found[0])]
    starts, ends = [0, *(found.end() for found in headers)], [*(found.start() for found in headers), len(body)]
    parts = [body[start:end] for start, end in zip(starts, ends, strict=True)]
    return "\n\n".join(_SIGNATURE.split(part, maxsplit=1)[0].strip() for part in parts[: 2 if is_forwarded else 1])


def _declared_encoding(part: EmailMessage) -> str | None:
    declared = part.get_content_charset("ascii")
    try:
        codecs.lookup(encoding := _CHARSETS.get(declared, declared) or "")
    except (LookupError, ValueError):
        return None
    return encoding


def _part_text(part: EmailMessage, path: Path, encoding: str | None, quoted_html: str) -> tuple[str, str]:
    payload = part.get_payload(decode=True)
    assert isinstance(payload, bytes)
    text, encoding = decode_as_found(payload, path, _declared_encoding(part) or encoding)
    if part.get_content_subtype() == "html":
        text = html_text(text, quoted_html + _FURNITURE_HTML)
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


def _subject(message: EmailMessage, path: Path, encoding: str | None) -> str:
    """Older programs write the subject's bytes as they are, in the body's encoding."""
    subject = str(message["subject"] or "")
    raw = next((value for name, value in message.raw_items() if name.lower() == "subject"), "")
    if "\ufffd" not in subject or raw.isascii():
        return subject
    declared = next(filter(None, map(_declared_encoding, _body_parts(message))), None)
    is_legacy = declared is not None and not is_unicode(declared)
    return decode_as_found(raw.encode("ascii", "surrogateescape"), path, declared if is_legacy else encoding)[0]


def read_mail(data: bytes, path: Path, encoding: str | None) -> Prose:
    """Read one message. `encoding` is for the parts that declare none."""
    message = email.message_from_bytes(_as_sent(data), policy=email.policy.default)
    if not message.keys():
        raise Unreadable(f"{DAMAGED}, with no mail header")
    if message.get_content_type() in _ENCRYPTED_TYPES or b"\n-----BEGIN PGP MESSAGE-----" in data:
        raise Unreadable(ENCRYPTED)
    if message.get_content_maintype() == "multipart" and not message.is_multipart():
        raise Unreadable(DAMAGED)
    subject = _subject(message, path, encoding)
    topic = _PREFIXES.sub("", subject, count=1)
    is_forwarded = bool(_FORWARDED.match(subject))
    is_reply = not is_forwarded and (topic != subject.lstrip() or "in-reply-to" in message)
    quoted_html = "" if is_forwarded else f"{_QUOTED_HTML}, blockquote, " if is_reply else f"{_QUOTED_HTML}, "
    parts = [_part_text(part, path, encoding, quoted_html) for part in _body_parts(message)]
    body = "\n\n".join(text for text, _ in parts)
    if is_reply:  # a quotation that went with its markup leaves "Ann wrote:" behind, which goes above a marked line
        body += "\n>"
    body = own_words(body, is_reply, is_forwarded)
    sent = getattr(message["date"], "datetime", None)
    senders = getattr(message["from"], "addresses", ())
    columns = (
        (DATE, sent.strftime("%Y-%m-%d %H:%M:%S") if sent else ""),  # by the sender's own clock
        (SENDER, senders[0].addr_spec.lower() if senders else ""),
    )
    return Prose(f"{topic}\n\n{body}".strip(), parts[0][1] if parts else "utf-8", columns)
