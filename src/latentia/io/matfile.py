"""Named arrays from a MATLAB file, or from the text that Octave's `save` writes by default."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.errors import InputError
from latentia.io.source import decode

_VARIABLE = re.compile(r"^# name: (?!<cell-element>)(\w+)[ \t]*\n", re.MULTILINE)
_STRING = re.compile(r"^# length: \d+\n(.*)|^# elements: 0$", re.MULTILINE)
_HEADER = re.compile(r"^#.*\n?", re.MULTILINE)


def _octave_value(block: str) -> Any:
    """Return a variable as a list of strings or a flat array of numbers."""
    kind = block.partition("\n")[0]
    if "string" in kind or "cell" in kind:
        return [text.rstrip(" \0") for text in _STRING.findall(block)]
    if "sparse" in kind or "range" in kind or not ("matrix" in kind or "scalar" in kind):
        raise ValueError(f"it has the unsupported {kind.lstrip('# ')}")
    numbers = np.array(_HEADER.sub("", block).split(), float)
    if dimensions := re.search(r"^# ndims: (\d+)", block, re.MULTILINE):
        shape, numbers = np.split(numbers, [int(dimensions[1])])
    else:
        shape = np.array(re.findall(r"^# (?:rows|columns): (\d+)", block, re.MULTILINE), float)
    if shape.prod() != len(numbers):
        raise ValueError(f"it should have {shape.prod():.0f} numbers and has {len(numbers)}")
    return numbers


def _matlab_value(array: Any) -> Any:
    if array.dtype.kind == "O":
        return ["".join(map(str, np.ravel(cell))).rstrip() for cell in array.ravel()]
    if array.dtype.kind == "U":
        return [text.rstrip(" \0") for text in array.ravel().tolist()]
    return array.ravel().astype(float)


def read_mat(data: bytes, path: Path, names: Collection[str], encoding: str | None) -> dict[str, Any]:
    """Return those of the named variables that the file has."""
    if data.startswith((b"MATLAB 7.3", b"Octave-1-", b"\x89HDF")):
        raise InputError(f"{path}: this kind of .mat file is not supported. Save it again with `save -v7`.")
    if not re.match(rb"(\xef\xbb\xbf)?\s*#|\xff\xfe#|\xfe\xff\x00#", data):
        import scipy.io  # slow to import, and few runs need it

        try:
            found = scipy.io.loadmat(io.BytesIO(data), variable_names=list(names))
            return {name: _matlab_value(found[name]) for name in names if name in found}
        except Exception as error:  # SciPy raises a dozen types for a damaged file
            raise InputError(f"{path}: is damaged, or is not a MATLAB or Octave file ({error}).") from None
    parts = _VARIABLE.split(re.sub(r"\r\n?", "\n", decode(data, path, encoding)))
    variables = {}
    for name, block in zip(parts[1::2], parts[2::2], strict=True):
        try:
            if name in names:
                variables[name] = _octave_value(block)
        except ValueError as error:
            raise InputError(f"{path}: cannot read {name!r}: {error}. Save it again as a full array.") from None
    return variables
