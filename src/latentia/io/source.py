"""Reading a user's file as bytes or text."""

import codecs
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

from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter

PathLike = str | os.PathLike[str]
Blocks = Callable[[], Iterator[str]]  # each call reads a text from its start, in blocks that end where lines do

MOST_BYTES = 4 << 30  # of what is read in one piece
BLOCK = 2 << 20
MOST_EXPANSION = 500  # text packs about 4 to 1; only what unpacks to more than the sizes below is held to this
_ALWAYS_FINE = 256 << 20
_FINE_AS_TEXT = 16 << 20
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


def find_encoding(data: bytes, path: Path) -> str:
    """Return the encoding that bytes appear to have."""
    era = chardet.EncodingEra.MODERN_WEB
    if encoding := chardet.detect(data, max_bytes=sys.maxsize, prefer_superset=True, encoding_era=era)["encoding"]:
        return encoding
    raise NotText(f"{path}: does not look like text. If it is, name its encoding with {parameter('encoding')}.")


def telling_lines(blocks: Iterable[bytes]) -> bytes:
    """Return a sample of a large file for `find_encoding`: its first lines that are not plain ASCII."""
    sample = b""
    for block in blocks:
        if b"\0" in block and not sample:  # characters of two or four bytes
            return block
        if not block.isascii():
            sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
        if len(sample) > BLOCK:
            break
    return sample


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


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """Return bytes as text, in the encoding that they appear to have unless one is given."""
    return "".join(decode_blocks([data], path, encoding or find_encoding(data, path)))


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


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text."""
    return decode(read_bytes(path), path, encoding)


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
