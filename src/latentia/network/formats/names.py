"""Names as a format, and the programs that read it, can hold them.

A name that had to change is kept in a property of its variable, which other programs pass over. It lists pairs
`written:original`, the variable's and then those of its changed states, and escapes the originals as a URL does.
A state with no original was added to a variable that has only one, since pyAgrum wants two.
"""

import dataclasses
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from latentia.core.errors import InputError
from latentia.network.model import NetworkModel, check_states
from latentia.wording import shorten

PROPERTY = "latentia_names"
_SIGNS = {"<=": "le_", ">=": "ge_", "<": "lt_", ">": "gt_", "+": "_plus_", "%": "_percent_", "ß": "ss"}
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))


class NameRules(NamedTuple):
    """The names that a format holds. A word of ASCII letters, digits and underscores must do, once it is marked."""

    format: str
    variable: re.Pattern[str]
    state: re.Pattern[str]
    ignores_case: bool = False  # in the names of variables
    needs_two_states: bool = False


def _plain_word(name: str) -> str:
    """Return a word that starts with a letter, and recalls the name."""
    text = unicodedata.normalize("NFKD", _SIGN.sub(lambda sign: _SIGNS[sign[0]], name))
    text = re.sub(r"(?<![^\W_])-(?=\d)", "minus_", re.sub(r"(?<=\d)\.(?=\d)", "p", text))
    letters = (
        f"u{ord(letter):04x}" if letter.isalnum() and not letter.isascii() else letter
        for letter in text
        if not unicodedata.combining(letter)
    )
    word = "_".join(re.findall("[A-Za-z0-9]+", "".join(letters)))
    word = re.sub(r"(table|default)(?=[\deE])", r"\1_", word)  # BIF's readers would take it for numbers
    return word if word[:1].isalpha() else f"x{word}"


def _held(names: Sequence[str], allowed: re.Pattern[str], key: Callable[[str], str] = str) -> list[str]:
    """Return the names, with a new one for each that is not allowed or is like an earlier one."""
    kept = {key(name): name for name in reversed(names) if allowed.fullmatch(name)}
    taken = set(kept)
    found = []
    for place, name in enumerate(names):
        if kept.get(key(name)) != name:
            name = _plain_word(name) if name else "never"
            name += "" if allowed.fullmatch(name) else "_"
            while key(name) in taken:
                name += f"_{place + 1}"
            taken.add(key(name))
        found.append(name)
    return found


def _padded(model: NetworkModel) -> NetworkModel:
    """Give each variable that has one state a second, which has no name and the probability 0."""
    tables = []
    for table in model.tables:
        table = np.pad(table, [*((0, int(size == 1)) for size in table.shape[:-1]), (0, 0)], "edge")
        tables.append(np.concatenate([table, 0 * table], axis=-1) if table.shape[-1] == 1 else table)
    return dataclasses.replace(
        model, states=[states if states[1:] else (*states, "") for states in model.states], tables=tables
    )


def renamed(model: NetworkModel, rules: NameRules) -> tuple[NetworkModel, dict[int, str]]:
    """Return the network with names that the format holds, and the property of each variable that has new ones."""
    if rules.needs_two_states and 1 in model.sizes:
        model = _padded(model)
    names = _held(model.names, rules.variable, str.lower if rules.ignores_case else str)
    states = [tuple(_held(originals, rules.state)) for originals in model.states]
    properties = {}
    changes: dict[str, str] = {}
    for variable, name in enumerate(names):
        pairs = [(name, model.names[variable])]
        pairs += [pair for pair in zip(states[variable], model.states[variable], strict=True) if pair[0] != pair[1]]
        if changed := {original: written for written, original in pairs if written != original}:
            properties[variable] = ",".join(f"{new}:{quote(old, safe='', errors='replace')}" for new, old in pairs)
            changes |= {original: written for original, written in changed.items() if original}
    if changes:
        examples = ", ".join(f"{shorten(old, 30)!r} to {shorten(new, 30)}" for old, new in list(changes.items())[:3])
        more = f", and {len(changes) - 3:,} more" if len(changes) > 3 else ""
        warnings.warn(
            f"So that other programs can read the {rules.format} file, names in it were changed: {examples}{more}. "
            "Latentia reads the originals back, and XMLBIF holds them as they are.",
            stacklevel=6,
        )
    return dataclasses.replace(model, names=names, states=states), properties


def restored(model: NetworkModel, properties: Mapping[str, str]) -> NetworkModel:
    """Return the network with its original names, given the variables' properties. A name edited since then stays."""
    names, states = [*model.names], [*model.states]
    padded = set()
    for name, text in properties.items():
        variable = model.places[name]
        first, *others = ((new, unquote(old)) for new, _, old in (pair.partition(":") for pair in text.split(",")))
        names[variable] = first[1] if first[0] == name and first[1] else name
        originals = dict(others)
        found = [originals.get(state, state) for state in states[variable]]
        if found[1:] == [""] and not model.tables[variable][..., 1].any():
            padded.add(variable)
            del found[1]
        states[variable] = check_states(name, [old or new for old, new in zip(found, states[variable], strict=False)])
    if len(set(names)) < len(names):
        raise InputError(f"Two variables have the same name in {PROPERTY}. Remove that property.")
    spans = (tuple(slice(1 if member in padded else None) for member in scope) for scope in model.scopes)
    tables = [table[span] for table, span in zip(model.tables, spans, strict=True)]
    return dataclasses.replace(model, names=names, states=states, tables=tables)
