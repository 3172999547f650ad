"""Telling a binary file by its first bytes."""

import re
from pathlib import Path

from latentia.core.errors import InputError

HEAD = 4096  # bytes that are looked at
_READ = {
    "spss": rb"\$FL[23]@\(#\)|.{200,260}SPSS PORT FILE|.{40}\w+ SPSS PORT FILE",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sas": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    "r": rb"RD[XAB][23]\n|X\n\x00\x00\x00[\x02\x03]",
    "parquet": rb"PAR1\x15",
    "workbook": rb"PK\x03\x04.*(xl/(work|_rels|theme|styles|shared)|opendocument\.spreadsheet)",
}
_NOT_READ = {
    "an SQLite database": rb"SQLite format 3\x00",
    "a DuckDB database": rb".{8}DUCK\x40?\x00",
    "an Access database": rb"\x00\x01\x00\x00Standard (Jet|ACE) DB",
    "a dBase table": rb"[\x03\x30\x83\x8b].[\x01-\x0c][\x01-\x1f].{8}\x00\x00",
    "an HDF5 file": rb"\x89HDF\r\n",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "an Arrow or Feather file": rb"ARROW1\x00|FEA1\x00",
    "an Avro file": rb"Obj\x01",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02\x03][]}c(]|\x80[\x04\x05]\x95",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a PDF document": rb"%PDF-\d",
    "an old or encrypted Microsoft Office file": rb"\xd0\xcf\x11\xe0\xa1\xb1",
    "a zip archive": rb"PK\x03\x04",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar[\x00 ]",
    "packed with bzip2": rb"BZh\d1AY&SY",
    "packed with xz": rb"\xfd7zXZ\x00",
    "packed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "a picture": rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*",
}


def _matching(signatures: dict[str, bytes], data: bytes) -> str | None:
    return next((name for name, pattern in signatures.items() if re.match(pattern, data[:HEAD], re.DOTALL)), None)


def binary_format(data: bytes) -> str | None:
    """Return the format of a binary table that can be read, whatever its file is called."""
    return _matching(_READ, data)


def refuse_unread(data: bytes, path: Path) -> None:
    """Raise, naming what the file is, if it has a known binary format that is not read here."""
    if what := _matching(_NOT_READ, data):
        raise InputError(f"{path}: is {what}, which is not read. Unpack it, or save its content as CSV or text.")
