"""The model file: a zip of `manifest.json` and `.npy` arrays. Nothing in it is ever executed."""

import contextlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import latentia
from latentia.core.errors import InputError
from latentia.io.output import cell_text, replacing
from latentia.io.source import PathLike, unpacked_limit, unreadable

FORMAT_VERSION = 1
MODEL_FILE = "model.latentia"  # in an output folder
_MANIFEST = "manifest.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
)


class Archive(NamedTuple):
    """A model as it is stored."""

    kind: str
    fields: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(
        self, name: str, kinds: str, shape: tuple[int | None, ...], below: float = np.inf, least: float = 0
    ) -> Any:
        """Return an array whose values lie in [least, below). Kernels trust what passes this check."""
        array = self.arrays[name]
        sizes = zip(array.shape, shape, strict=True)
        if array.dtype.kind not in kinds or any(wanted not in (None, size) for size, wanted in sizes):
            raise ValueError(f"{name} has the wrong type or shape")
        if array.size and not (array.min() >= least and array.max() < below):
            raise ValueError(f"{name} holds values out of range")
        return array


def finite(values: Any, *shape: int) -> Any:
    """Return numbers of the manifest as an array of this shape."""
    array = np.array(values, float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("it holds a number that is not finite")
    return array


def record(kind: Any, fields: dict[str, Any]) -> Any:
    """Return a named tuple of the manifest, whose values are all numbers, lists of them, or None where that may be."""
    for name, value in fields.items():
        if value is not None or "None" not in str(kind.__annotations__[name]):
            finite(value, -1) if isinstance(value, list) else finite(value + 0)
    return kind(**fields)


def model_path(source: PathLike) -> Path:
    """Let an output folder stand for the model in it."""
    return Path(source, MODEL_FILE) if Path(source).is_dir() else Path(source)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else cell_text(value)


def write_archive(path: PathLike, archive: Archive) -> None:
    """Save a model."""
    manifest = {"format": FORMAT_VERSION, "written_by": latentia.__version__, "kind": archive.kind}
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        with bundle.open(_MANIFEST, "w", force_zip64=True) as member:
            member.write(json.dumps(manifest | {"model": archive.fields}, default=_plain).encode())
        for name, array in archive.arrays.items():
            with bundle.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def _parse_array(data: bytes) -> NDArray[Any]:
    """Read `.npy` bytes without allocating what the header merely claims."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran or dtype.kind not in "iuf" or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError("an array does not match its header")
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))


@contextlib.contextmanager
def open_archive(source: PathLike) -> Iterator[Archive]:
    """Read a model file. Whatever goes wrong while the caller takes it apart is reported as damage."""
    path = model_path(source)
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        with file, zipfile.ZipFile(file) as bundle:
            if sum(member.file_size for member in bundle.infolist()) > unpacked_limit(path.stat().st_size):
                raise ValueError("it unpacks to far more than a model of its size could")
            manifest = json.loads(bundle.read(_MANIFEST))
            if manifest["format"] <= FORMAT_VERSION:
                names = [name for name in bundle.namelist() if name.endswith(".npy")]
                arrays = {name.removesuffix(".npy"): _parse_array(bundle.read(name)) for name in names}
                yield Archive(manifest["kind"], manifest["model"], arrays)
                return
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path}: is damaged, or is not a latentia model ({cause}). Copy it again, or fit the model anew."
        ) from None
    raise InputError(
        f"{path}: has format {manifest['format']}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade latentia to open it."
    )
