"""Network files: which format a file has, and reading and writing it. Reading loads neither Numba nor pandas."""

import importlib
import re
import warnings
import zipfile
from pathlib import Path

from latentia.core.errors import InputError, one_of
from latentia.io.source import PathLike, decode, extension, read_bytes
from latentia.network.model import NetworkModel
from latentia.wording import printable

MOST_BYTES = 64 << 20
EXTENSIONS = {".bif": "bif", ".net": "net", ".xdsl": "xdsl", ".uai": "uai"}
EXTENSIONS |= dict.fromkeys((".xml", ".xmlbif", ".bifxml"), "xmlbif")
_MODULES = {"bif": "bif", "xmlbif": "xmlbif", "net": "hugin", "xdsl": "xdsl", "uai": "uai"}
_PREAMBLE = re.compile(r"(?:\s++|(?://|%|#)[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_STARTS = {
    "xdsl": r"(?=<)(?s:.*?)<smile\b",
    "xmlbif": "<",
    "uai": r"(BAYES|MARKOV)\b",
    "bif": r"(network|variable|probability)\b",
    "net": r"(net|class|node|discrete|continuous)\b",
}
_DECLARED = re.compile(rb"<\?xml[^>]{0,80}encoding=[\"']((?:ISO-8859-|windows-125)\d\d?)[\"']", re.IGNORECASE)


def is_model_file(path: Path) -> bool:
    """Say whether a path is a saved model or an output folder, rather than a network in an exchange format."""
    return path.is_dir() or extension(path) == ".latentia" or (path.is_file() and zipfile.is_zipfile(path))


def is_network_file(path: Path) -> bool:
    """Say whether a path has the name of a network in an exchange format, and is no saved model."""
    return extension(path) in EXTENSIONS and not is_model_file(path)


def _text(path: Path, encoding: str | None) -> str:
    data = read_bytes(path)
    if len(data) > MOST_BYTES:
        raise InputError(f"{path}: holds more than {MOST_BYTES >> 20} MB, the limit for a network file.")
    if not data.strip():
        raise InputError(f"{path}: is empty.")
    declared = _DECLARED.match(data)
    text = decode(data, path, encoding or (declared[1].decode() if declared else None))
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def parse(text: str, path: Path) -> NetworkModel:
    """Read a network. Its first word tells the format, or else the file's name does."""
    start = preamble.end() if (preamble := _PREAMBLE.match(text)) else 0
    kinds = (kind for kind, first in _STARTS.items() if re.compile(first, re.IGNORECASE).match(text, start))
    kind = next(kinds, EXTENSIONS.get(extension(path)))
    if kind is None:
        raise InputError(f"{path}: is not a network in BIF, XMLBIF, Hugin .net, GeNIe .xdsl or UAI format.")
    return importlib.import_module(f"{__name__}.{_MODULES[kind]}").parse(text, path)


def read_network(source: PathLike, encoding: str | None = None) -> NetworkModel:
    """Read a network file, gzipped or not, or a saved model."""
    path = Path(source)
    if is_model_file(path):
        from latentia.network.storage import load_network

        return load_network(path)
    return parse(_text(path, encoding), path)


def write_network(model: NetworkModel, target: PathLike, kind: str | None = None) -> None:
    """Write a network in the format that the name says, gzipped if that ends in .gz."""
    import gzip

    from latentia.io.output import replacing
    from latentia.network.storage import save_network

    path = Path(target)
    if kind is None and path.suffix.lower() == ".latentia":
        return save_network(model, path)
    if kind is None and extension(path) not in EXTENSIONS:
        raise InputError(f"{path}: its name tells no format. End it in .bif, .xmlbif, .net, .xdsl, .uai or .latentia.")
    kind = one_of(kind or EXTENSIONS[extension(path)], "format", _MODULES)
    if not model.directed and kind != "uai":
        raise InputError(f"{path}: that format holds only Bayesian networks. Write a Markov network as .uai.")
    model.factors()
    lines = importlib.import_module(f"{__name__}.{_MODULES[kind]}").lines(model)
    data = printable("".join(line + "\n" for line in lines)).encode("utf-8", "replace")
    if len(data) > MOST_BYTES:
        warnings.warn(f"{path}: is too large to be read back here. A .latentia file is not.", stacklevel=3)
    with replacing(path) as file:
        file.write(gzip.compress(data, 6, mtime=0) if path.suffix.lower() == ".gz" else data)
    return None
