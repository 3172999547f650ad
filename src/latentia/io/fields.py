"""Declaring what a model file keeps.

A `Record` lists the keys of one object in the manifest, with how each is checked when it is read. The keys
belong to the file format. The attributes that they come from are private, and may be renamed: the declaration
then says `Field(check, attribute="new_name")`, and no file changes.
"""

import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from latentia.core.errors import whole_number

Value = TypeVar("Value")
_REQUIRED: Any = object()


def _unchanged(value: Any) -> Any:
    return value


class Field(NamedTuple):
    """One stored value. `read` raises ValueError or TypeError if the file holds something else."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any] = _unchanged
    attribute: str | None = None  # where it differs from the key
    default: Any = _REQUIRED  # what is stored in effect by a file that is older than the key


class Record(Generic[Value]):
    """An object in the manifest. `build` takes the attributes as keywords."""

    def __init__(self, build: Callable[..., Value], /, **fields: "Declaration") -> None:
        self._build = build
        self._fields = {key: _as_field(field) for key, field in fields.items()}

    def write(self, value: Any) -> dict[str, Any]:
        """Return what the manifest keeps of a value."""
        return {key: field.write(getattr(value, field.attribute or key)) for key, field in self._fields.items()}

    def read(self, stored: Any, /, **others: Any) -> Value:
        """Check what was stored, and build the value from it and from its other parts, such as arrays."""
        attributes = {}
        for key, field in self._fields.items():
            own = stored[key] if field.default is _REQUIRED else stored.get(key, field.default)
            attributes[field.attribute or key] = field.read(own)
        return self._build(**attributes, **others)


class Positional(Record[Value]):
    """An object that is stored as a list of its values, in the order in which they are declared."""

    def write(self, value: Any) -> Any:
        return list(super().write(value).values())

    def read(self, stored: Any, /, **others: Any) -> Value:
        if not isinstance(stored, list) or len(stored) > len(self._fields):
            raise ValueError("a record has the wrong form")
        return super().read(dict(zip(self._fields, stored, strict=False)), **others)


Declaration = Field | Record[Any] | Callable[[Any], Any]


def _as_field(declared: Declaration) -> Field:
    if isinstance(declared, Field):
        return declared
    return Field(declared.read, declared.write) if isinstance(declared, Record) else Field(declared)


def renamed(attribute: str, declared: Declaration) -> Field:
    """Declare a field whose attribute is not called as its key is."""
    return _as_field(declared)._replace(attribute=attribute)


def added(declared: Declaration, default: Any) -> Field:
    """Declare a field that older files lack, with what they would have stored."""
    return _as_field(declared)._replace(default=default)


def optional(declared: Declaration) -> Field:
    """Declare a value that may be None."""
    field = _as_field(declared)
    return Field(
        lambda stored: None if stored is None else field.read(stored),
        lambda value: None if value is None else field.write(value),
    )


def many(declared: Declaration, into: Callable[[Any], Any] = tuple) -> Field:
    """Declare a list of values, which is read as a tuple unless `into` says otherwise."""
    field = _as_field(declared)
    return Field(lambda stored: into(map(field.read, stored)), lambda values: list(map(field.write, values)))


def count(stored: Any) -> int:
    """Check a whole number of at least 0."""
    return whole_number(stored, "a count", 0, 2**64)


def number(stored: Any) -> float:
    """Check a finite number."""
    if not math.isfinite(stored):
        raise ValueError("it holds a number that is not finite")
    return float(stored)


TEXTS = many(str)
