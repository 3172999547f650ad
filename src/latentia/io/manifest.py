"""Telling what a model, chain or corpus file is, without opening its arrays."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

MANIFEST = "manifest.json"
_OPENING = re.compile(rb'\{\s*"format":\s*(\d{1,9}),\s*"written_by":\s*"[^"]*",\s*"kind":\s*"([\w-]+)"')


class Label(NamedTuple):
    """The first keys of a manifest."""

    format: int
    kind: str


def read_label(path: Path) -> Label | None:
    """Return the format and kind of a file that latentia wrote, or None. The rest of a manifest can be large."""
    try:
        if not path.is_file():
            return None
        with zipfile.ZipFile(path) as bundle, bundle.open(MANIFEST) as stream:
            opening = _OPENING.match(stream.read(500))
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, KeyError, ValueError, RuntimeError):
        return None
    return Label(int(opening[1]), opening[2].decode()) if opening else None
