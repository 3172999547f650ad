"""Named arrays from a MATLAB file, or from the text that Octave's `save` writes by default."""

import io
import math
import os
import re
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.errors import InputError
from latentia.io.source import decode, unpacked_limit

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
        return np.array(["".join(map(str, np.ravel(cell))).rstrip() for cell in array.ravel()], str)
    return np.char.rstrip(array.ravel(), " \0") if array.dtype.kind == "U" else array.ravel().astype(float)


def _convert(names: list[str]) -> None:
    """Turn the MATLAB file on standard input into `.npz` on standard output, or else exit with the cause."""
    import scipy.io

    data, converted = sys.stdin.buffer.read(), io.BytesIO()
    try:
        sizes = [math.prod(shape) for name, shape, _ in scipy.io.whosmat(io.BytesIO(data)) if name in names]
        if 8 * sum(sizes) > unpacked_limit(len(data)):
            raise ValueError("it declares far more than a file of its size could hold")
        found = scipy.io.loadmat(io.BytesIO(data), variable_names=names)
        np.savez(converted, **{name: _matlab_value(found[name]) for name in names if name in found})
    except Exception as error:  # SciPy raises a dozen types for a damaged file
        sys.exit(str(error) or type(error).__name__)
    sys.stdout.buffer.write(converted.getbuffer())


def _read_binary(data: bytes, path: Path, names: Collection[str]) -> dict[str, Any]:
    """Have another process read the file, for one wrong byte can crash SciPy's reader."""
    command = [sys.executable, "-P", "-W", "ignore", "-m", __name__, *names]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    child = subprocess.run(command, input=data, capture_output=True, env=environment, check=False)
    if child.returncode:
        said = child.stderr.decode(errors="replace").strip() if child.returncode == 1 else ""
        raise InputError(f"{path}: is damaged, or is not a MATLAB or Octave file ({said or 'it broke the reader'}).")
    arrays = np.load(io.BytesIO(child.stdout))
    return {name: array.tolist() if array.dtype.kind == "U" else array for name, array in arrays.items()}


def read_mat(data: bytes, path: Path, names: Collection[str], encoding: str | None, notes: list[str]) -> dict[str, Any]:
    """Return those of the named variables that the file has."""
    if data.startswith((b"MATLAB 7.3", b"Octave-1-", b"\x89HDF")):
        raise InputError(f"{path}: this kind of .mat file is not supported. Save it again with `save -v7`.")
    if not re.match(rb"(\xef\xbb\xbf)?\s*#|\xff\xfe#|\xfe\xff\x00#", data):
        return _read_binary(data, path, names)
    parts = _VARIABLE.split(re.sub(r"\r\n?", "\n", decode(data, path, encoding, notes)))
    variables = {}
    for name, block in zip(parts[1::2], parts[2::2], strict=True):
        try:
            if name in names:
                variables[name] = _octave_value(block)
        except ValueError as error:
            raise InputError(f"{path}: cannot read {name!r}: {error}. Save it again as a full array.") from None
    return variables


if __name__ == "__main__":
    _convert(sys.argv[1:])
