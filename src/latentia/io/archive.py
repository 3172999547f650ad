"""The model file: a zip of `manifest.json` and `.npy` arrays. Nothing in it is ever executed."""

import contextlib
import json
import math
import mmap
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

import latentia
from latentia.core.errors import InputError
from latentia.core.memory import TooLarge, require_memory
from latentia.io.ledger import MODEL_FILE
from latentia.io.manifest import MANIFEST
from latentia.io.output import replacing
from latentia.io.source import PathLike, is_bomb, unpacked_limit, unreadable
from latentia.io.tidy import cell_text

FORMAT_VERSION = 2
CORPUS = "corpus"  # the one kind that is no model
_BLOCK, _ALIGNMENT = 1 << 20, 64
_LOCAL_HEADER = struct.Struct("<26x2H")  # of a zip's member; it ends with the lengths of the name and the extra field
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, struct.error),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
)


class WrongKind(InputError):
    """A file is whole, but is not what was wanted."""


class Pieces(NamedTuple):
    """A flat array that is converted and written a piece at a time."""

    dtype: Any
    size: int
    pieces: Iterable[Any]


class Archive(NamedTuple):
    """A model as it is stored."""

    kind: str
    fields: dict[str, Any]
    arrays: dict[str, Any]  # arrays, or `Pieces` where it is written
    path: Path = Path()  # from which it was read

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


def optional_text(value: object) -> str | None:
    """Return a name of the manifest, which may be absent."""
    return None if value is None else str(value)


def model_path(source: PathLike) -> Path:
    """Let an output folder stand for the model in it."""
    return Path(source, MODEL_FILE) if Path(source).is_dir() else Path(source)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else cell_text(value)


def in_pieces(array: NDArray[Any], dtype: Any) -> Pieces:
    """Have a flat array written as another type, with no copy of all of it."""
    return Pieces(dtype, len(array), (array[start : start + _BLOCK] for start in range(0, len(array), _BLOCK)))


def _aligned_member(name: str, place: int) -> zipfile.ZipInfo:
    """Return a member that is not packed, and whose data starts at a round address."""
    member = zipfile.ZipInfo(name)
    padding = -(place + _LOCAL_HEADER.size + len(name) + 4 + 20) % _ALIGNMENT  # this field's head, and ZIP64's field
    member.extra = struct.pack("<2H", 0xD935, padding) + bytes(padding)
    return member


def write_archive(path: PathLike, archive: Archive, mappable: bool = False) -> None:
    """Save a model. Mappable arrays are not packed, so that they can be used where they lie."""
    with replacing(path) as file:
        pack_archive(file, archive, mappable)


def pack_archive(file: BinaryIO, archive: Archive, mappable: bool = False) -> None:
    """Write an archive into an open file."""
    manifest = {"format": FORMAT_VERSION, "written_by": latentia.__version__, "kind": archive.kind}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name, array in archive.arrays.items():
            shape = (array.size,) if isinstance(array, Pieces) else np.atleast_1d(array).shape
            dtype, _, pieces = array if isinstance(array, Pieces) else in_pieces(array.ravel(), array.dtype)
            entry = _aligned_member(f"{name}.npy", file.tell()) if mappable else f"{name}.npy"
            with bundle.open(entry, "w", force_zip64=True) as member:
                header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": tuple(map(int, shape))}
                np.lib.format.write_array_header_1_0(member, header)
                for piece in pieces:
                    member.write(np.ascontiguousarray(piece, dtype).view(np.uint8).data)
        with bundle.open(MANIFEST, "w", force_zip64=True) as member:
            member.write(json.dumps(manifest | {"model": archive.fields}, default=_plain).encode())


def unpacked_end(file: BinaryIO, member: zipfile.ZipInfo) -> int:
    """Return where in the file a member that is not packed ends."""
    if member.compress_type != zipfile.ZIP_STORED:
        raise ValueError("it has been packed anew")
    file.seek(member.header_offset)
    lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    return member.header_offset + _LOCAL_HEADER.size + sum(lengths) + member.file_size


def read_array(file: BinaryIO, bundle: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Read a `.npy` member, without allocating what its header merely claims. One that is not packed is mapped."""
    member = bundle.getinfo(name)
    data: Any
    with bundle.open(member) as stream:
        np.lib.format.read_magic(stream)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        size, start = math.prod(shape), stream.tell()
        is_plain = dtype.kind in "iu" or dtype.char in "fd"
        if fortran or not is_plain or size * dtype.itemsize != member.file_size - start:
            raise ValueError("an array does not match its header")
        if member.compress_type == zipfile.ZIP_STORED and member.file_size > _BLOCK:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            start += unpacked_end(file, member) - member.file_size
        else:
            data, start = bytearray(), 0
            while block := stream.read(_BLOCK):
                data += block
    return np.require(np.frombuffer(data, dtype, size, start).reshape(shape), dtype.newbyteorder("="), "A")


def check_sums(bundle: zipfile.ZipFile, names: Iterable[str]) -> None:
    """Raise if one of these arrays is not as it was written. Mapping does not find that out."""
    for name in names:
        with bundle.open(f"{name}.npy") as stream:
            while stream.read(_BLOCK):
                pass


def is_archive(path: Path) -> bool:
    """Tell a model or a corpus file by its content."""
    with contextlib.suppress(*_DAMAGE):
        if path.is_file():
            with zipfile.ZipFile(path) as bundle:
                return MANIFEST in bundle.namelist()
    return False


class Mapped(NamedTuple):
    """An array in a file, by which another process can find it."""

    path: str
    name: str
    checksum: int

    @classmethod
    def of(cls, path: Path, name: str) -> "Mapped":
        """Name an array of an archive."""
        with zipfile.ZipFile(path) as bundle:
            return cls(str(path.resolve()), f"{name}.npy", bundle.getinfo(f"{name}.npy").CRC)

    def open(self) -> NDArray[Any] | None:
        """Return the array, or None if this machine has no such file, or another one in its place."""
        with contextlib.suppress(*_DAMAGE), Path(self.path).open("rb") as file, zipfile.ZipFile(file) as bundle:
            if self.checksum == bundle.getinfo(self.name).CRC:
                return read_array(file, bundle, self.name)
        return None


@contextlib.contextmanager
def open_archive(source: PathLike, is_model: bool = True) -> Iterator[Archive]:
    """Read a model file. Whatever goes wrong while the caller takes it apart is reported as damage."""
    path = model_path(source)
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        with file, zipfile.ZipFile(file) as bundle:
            size, text = sum(member.file_size for member in bundle.infolist()), bundle.getinfo(MANIFEST)
            if size > unpacked_limit(path.stat().st_size) or is_bomb(text.file_size, text.compress_size):
                raise ValueError("it unpacks to far more than a model of its size could")
            packed = sum(member.file_size for member in bundle.infolist() if member.compress_type != zipfile.ZIP_STORED)
            require_memory(2 * packed, f"{path}: opening it", "Open it on a larger machine.")
            with bundle.open(text) as stream:
                manifest = json.loads(stream.read(text.file_size))  # `bundle.read` would unpack more than is declared
            if is_model and manifest["kind"] == CORPUS:
                raise WrongKind(f"{path}: is a corpus, and a model is needed here. Fit one with `latentia topics fit`.")
            if manifest["format"] <= FORMAT_VERSION:
                names = [name for name in bundle.namelist() if name.endswith(".npy")]
                arrays = {name.removesuffix(".npy"): read_array(file, bundle, name) for name in names}
                yield Archive(manifest["kind"], manifest["model"], arrays, path)
                return
    except (TooLarge, WrongKind):
        raise
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path}: is damaged, or is not a latentia model ({cause}). Copy it again, or fit the model anew."
        ) from None
    raise InputError(
        f"{path}: has format {manifest['format']}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade latentia to open it."
    )
