"""Reading a user's file as bytes or text."""

import gzip
import io
import os
import re
import sys
import zlib
from pathlib import Path

import chardet

from latentia.core.errors import InputError, nearest

PathLike = str | os.PathLike[str]

MOST_BYTES = 4 << 30
MOST_EXPANSION = 500  # text packs about 4 to 1; only files above `_ALWAYS_FINE` are held to this
_ALWAYS_FINE = 256 << 20
_LINE_END = re.compile(r"\r\n|\r|\n")


class NotText(InputError):
    """A file has no encoding."""


def extension(path: Path) -> str:
    """Return the lower-case extension, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unpacked_limit(packed_size: int) -> int:
    """Return the most that a compressed file of this size may hold."""
    return max(_ALWAYS_FINE, packed_size * MOST_EXPANSION)


def unreadable(path: Path, error: OSError) -> InputError:
    """Word a failure to open a file."""
    if isinstance(error, FileNotFoundError):
        neighbours = [item.name for item in path.parent.glob("*")]
        return InputError(f"{path}: no such file or folder.{nearest(path.name, neighbours)}")
    return InputError(f"{path}: cannot be read ({error.strerror}).")


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is gzipped. The path `-` is standard input."""
    too_large = f"{path}: holds more than {MOST_BYTES >> 30} GB. Split it, and pass the parts together."
    try:
        if str(path) != "-" and path.stat().st_size > MOST_BYTES:
            raise InputError(too_large)
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            while block := packed.read(1 << 24):
                unpacked.write(block)
                if unpacked.tell() > MOST_BYTES:
                    raise InputError(too_large)
                if unpacked.tell() > unpacked_limit(len(data)):
                    raise InputError(
                        f"{path}: unpacks to over {MOST_EXPANSION} times its size, which no real text does. "
                        "If it is what you meant, unpack it first."
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short ({error}). Copy it again.") from None
    return unpacked.getvalue()


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """Return bytes as text, in the encoding that they appear to have unless one is given."""
    era = chardet.EncodingEra.MODERN_WEB
    encoding = (
        encoding or chardet.detect(data, max_bytes=sys.maxsize, prefer_superset=True, encoding_era=era)["encoding"]
    )
    if encoding is None:
        raise NotText(f"{path}: does not look like text. If it is, name its encoding with --encoding.")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not valid {encoding}. Name the file's encoding with --encoding."
        ) from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text."""
    return decode(read_bytes(path), path, encoding)


def split_lines(text: str) -> list[str]:
    """Split at line ends of any system, but not at form feeds and the like; drop blank lines at the end."""
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return lines
