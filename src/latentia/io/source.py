"""Reading a user's file as bytes or text."""

import codecs
import collections
import contextlib
import gzip
import io
import itertools
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import chardet

from latentia.core.errors import InputError, nearest, warn_caller
from latentia.core.parameters import parameter
from latentia.wording import shorten

PathLike = str | os.PathLike[str]
Blocks = Callable[[], Iterator[str]]  # each call reads a text from its start, in blocks that end where lines do

MOST_BYTES = 4 << 30  # of what is read in one piece
BLOCK = 2 << 20
MOST_EXPANSION = 500  # text packs about 4 to 1; only what unpacks to more than the sizes below is held to this
_ALWAYS_FINE = 256 << 20
_FINE_AS_TEXT = 16 << 20
# What Windows, Excel and the Mac write. A rarer encoding would win by chance more often than by right.
_USUAL = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be", "utf-32-le"),
    *(f"cp{number}" for number in (866, 874, 932, 949, *range(1250, 1259))),
    *(
        "big5hkscs",
        "gb18030",
        "euc_jis_2004",
        "iso2022_jp_2",
        "koi8-r",
        "koi8-u",
        "iso8859-1",
        "iso8859-2",
        "mac-roman",
    ),
)
_BYTE_ORDER_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_START = 2048  # bytes
_DECLARATION = re.compile(rb"<meta [ -=?-~]*charset[ -=?-~]*>", re.IGNORECASE)  # of a web page, which may name any
_SEPARATORS = bytes.maketrans(b',;"', b"   ")
_BYTE_WORD = re.compile(rb"[A-Za-z\x80-\xff]{3,}")
_LATIN_UTF8 = re.compile(rb"[A-Za-z]{2}\xc3|\xc3[\x80-\xbf][a-z]{2}|[a-z]\xe2\x80")  # an accent, or a curly quote
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_TEXT_WORD = re.compile(r"[^\0-@\[-`{-\x7f]+")
_LINE_END = re.compile(r"\r\n|\r|\n")


class NotText(InputError):
    """A file has no encoding."""


def extension(path: Path) -> str:
    """Return the lower-case extension, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unpacked_limit(packed_size: int) -> int:
    """Return the most that a compressed file of this size may hold."""
    return max(_ALWAYS_FINE, packed_size * MOST_EXPANSION)


def is_bomb(size: int, packed_size: int) -> bool:
    """Say whether a text is packed more tightly than any real one."""
    return size > max(_FINE_AS_TEXT, packed_size * MOST_EXPANSION)


def _bomb(path: Path, remedy: str) -> InputError:
    return InputError(
        f"{path}: unpacks to over {MOST_EXPANSION} times its size, which no real text does. "
        f"If it is what you meant, {remedy}."
    )


def unreadable(path: Path, error: OSError) -> InputError:
    """Word a failure to open a file."""
    if isinstance(error, FileNotFoundError):
        neighbours = [item.name for item in path.parent.glob("*")]
        return InputError(f"{path}: no such file or folder.{nearest(path.name, neighbours)}")
    return InputError(f"{path}: cannot be read ({error.strerror}).")


@contextlib.contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file so that it can be read more than once. The path `-` is standard input."""
    with contextlib.ExitStack() as stack:
        try:
            file: IO[bytes] = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            if str(path) == "-" or not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.SpooledTemporaryFile(BLOCK))
                shutil.copyfileobj(pipe, file)
        except OSError as error:
            raise unreadable(path, error) from None
        yield file


def byte_blocks(file: IO[bytes], path: Path) -> Iterator[bytes]:
    """Yield a file's content from its start, unpacked if it is gzipped."""
    total = 0
    file.seek(0)
    is_packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file
    try:
        while block := stream.read(BLOCK):
            if is_bomb(total := total + len(block), file.tell()):
                raise _bomb(path, "unpack it first")
            yield block + stream.readline(4096)  # which mostly ends on a whole character
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short ({error}). Copy it again.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def too_large(path: Path) -> InputError:
    """Word the refusal of what cannot be read a part at a time."""
    return InputError(f"{path}: holds more than {MOST_BYTES >> 30} GB in one piece. Split it into smaller files.")


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is gzipped."""
    with opened(path) as file:
        if file.seek(0, os.SEEK_END) > MOST_BYTES:
            raise too_large(path)
        content = io.BytesIO()
        for block in byte_blocks(file, path):
            if content.write(block) and content.tell() > MOST_BYTES:
                raise too_large(path)
    # A workbook is a zip. One that is damaged is left to its reader.
    with contextlib.suppress(zipfile.BadZipFile, UnicodeError, NotImplementedError), zipfile.ZipFile(content) as bundle:
        if is_bomb(sum(member.file_size for member in bundle.infolist()), content.seek(0, os.SEEK_END)):
            raise _bomb(path, "save it as CSV")
    return content.getvalue()


def _evidence(blocks: Iterable[bytes]) -> bytes:
    """Return what shows a file's encoding: once each, the words of its start and of its lines that are not ASCII.

    What all encodings read alike, and what is repeated, would drown the rest.
    """
    words, size = list[bytes](), 0
    for number, block in enumerate(blocks):
        if not number:
            if b"\0" in block or b"\x1b" in block or block.startswith(_BYTE_ORDER_MARKS):
                return block  # the words of UTF-16 and ISO 2022 cannot be told by their bytes
            start = block[:_START]
            words = [*_DECLARATION.findall(start), *filter(bytes.isascii, _words(start))]
        if not block.isascii():
            lines = b"\n".join(dict.fromkeys(line for line in block.splitlines() if not line.isascii()))
            words += dict.fromkeys(_words(lines))
            if (size := size + len(lines)) > BLOCK:
                break
    return b" ".join(dict.fromkeys(words)) + b"\n"


def _words(data: bytes) -> list[bytes]:
    return data.translate(_SEPARATORS).split()


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _require_one_encoding(sample: bytes, blocks: Iterable[bytes], path: Path) -> None:
    """Raise if a text that is not UTF-8 has words that are. A short word of Chinese may be so by chance."""
    words = {word for word in _BYTE_WORD.findall(sample) if not word.isascii()}
    unicode = set(filter(_is_utf8, words))
    if 5 * len(unicode) < len(words):
        unicode = set(filter(_LATIN_UTF8.search, unicode))
    if not unicode:
        return
    first = other = 0
    for number, line in enumerate((line for block in blocks for line in block.splitlines()), 1):
        if not line.isascii():
            first = first or (0 if unicode.isdisjoint(_BYTE_WORD.findall(line)) else number)
            other = other or (0 if _is_utf8(line) else number)
        if first and other:
            raise InputError(
                f"{path}, line {other}: is not UTF-8, and words in line {first} are, so the file mixes encodings. "
                f"Type the odd line again, or name the encoding of the whole with {parameter('encoding')}."
            )


def find_encoding(blocks: Callable[[], Iterable[bytes]], path: Path) -> str:
    """Return the encoding that a file appears to have. Each call of `blocks` reads it from its start."""
    sample = _evidence(blocks())
    candidates = None if _DECLARATION.match(sample) else _USUAL
    widen = not sample.isascii()  # ASCII is decoded many times as fast as a superset of it
    found = chardet.detect(sample, max_bytes=sys.maxsize, prefer_superset=widen, include_encodings=candidates)
    encoding = found["encoding"]
    if not encoding:
        raise NotText(f"{path}: does not look like text. If it is, name its encoding with {parameter('encoding')}.")
    if not is_unicode(encoding) and not sample.isascii():
        _require_one_encoding(sample, blocks(), path)
    return encoding


def is_unicode(encoding: str) -> bool:
    """Say whether an encoding is one of Unicode's own."""
    return codecs.lookup(encoding).name.startswith(("utf", "ascii"))


def describe_encoding(encoding: str, text: str, subject: str = "The encoding") -> str:
    """Name an encoding with a word by which the user can check it: the commonest, which is nobody's secret."""
    start = next(_NOT_ASCII.finditer(text)).start()
    words = collections.Counter(_TEXT_WORD.findall(text, max(start - 40, 0), start + 20_000))
    word = max((word for word in words if not word.isascii()), key=lambda word: (len(word) > 2, words[word]))
    word = word[max(next(_NOT_ASCII.finditer(word)).start() - 15, 0) :]
    return f"{subject} is taken to be {encoding}, which gives {shorten(word, 30)!r} ({parameter('encoding')})."


def announce_encoding(encoding: str, texts: Iterable[str], path: Path, notes: list[str] | None) -> None:
    """Say which encoding a file was read in, unless it is Unicode's: in its notes or, lacking those, in a warning."""
    if is_unicode(encoding) or (text := next(itertools.filterfalse(str.isascii, texts), None)) is None:
        return
    if notes is None:
        warn_caller([describe_encoding(encoding, text, f"The encoding of {path.name}")])
    else:
        notes.append(describe_encoding(encoding, text))


def decode_blocks(blocks: Iterable[bytes], path: Path, encoding: str) -> Iterator[str]:
    """Yield the blocks as text."""
    line, block = 1, b""
    try:
        "a".encode(encoding)  # which refuses codecs that are not for text, such as zip
        decoder = codecs.getincrementaldecoder(encoding)()
        for number, block in enumerate(itertools.chain(blocks, [b""])):
            if text := decoder.decode(block, final=not block):
                yield text if number else text.removeprefix("\ufeff")
            line += block.count(b"\n")
    except LookupError:
        raise InputError(f"{parameter('encoding')} {encoding!r} is unknown. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        line += block.count(b"\n", 0, getattr(error, "start", 0))
        raise InputError(
            f"{path}, line {line}: not valid {encoding}. Name the file's encoding with {parameter('encoding')}."
        ) from None


def decode_as_found(data: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    """Return bytes as text, and the encoding: the one given, or else the one that they appear to have."""
    encoding = encoding or find_encoding(lambda: [data], path)
    text = "".join(decode_blocks([data], path, encoding))
    return text, "ascii" if text.isascii() else encoding


def decode(data: bytes, path: Path, encoding: str | None = None, notes: list[str] | None = None) -> str:
    """Return bytes as text, and announce an encoding that is not Unicode's. One that was given needs no warning."""
    text, found = decode_as_found(data, path, encoding)
    if notes is not None or not encoding:
        announce_encoding(found, [text], path, notes)
    return text


def whole_lines(blocks: Iterable[str], path: Path) -> Iterator[str]:
    """Yield the same text in blocks that end where lines do."""
    rest: list[str] = []
    for block in blocks:
        end = max(block.rfind("\n"), block.rfind("\r", 0, -1)) + 1
        if end:
            yield "".join([*rest, block[:end]])
        rest = [*(() if end else rest), block[end:]]
        if sum(map(len, rest)) > MOST_BYTES:
            raise too_large(path)
    if any(rest):
        yield "".join(rest)


def read_text(path: Path, encoding: str | None = None, notes: list[str] | None = None) -> str:
    """Return a file's text."""
    return decode(read_bytes(path), path, encoding, notes)


def every_line(text: str) -> list[str]:
    """Split at line ends of any system, but not at form feeds and the like."""
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def split_lines(text: str) -> list[str]:
    """Return every line but the blank ones at the end."""
    lines = every_line(text)
    while lines and not lines[-1].strip():
        lines.pop()
    return lines
