"""Hugin's NET language. The child's state runs fastest, and rows may be plain weights."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.network.formats.draft import MOST_DEPTH, Draft, numbers, only_chance, written
from latentia.network.formats.names import PROPERTY, NameRules, renamed
from latentia.network.formats.scanner import STRING, Scanner, names_in, quoted, unquoted
from latentia.network.model import MOST_STATES, NetworkModel

_BLOCK = re.compile(r"(?:(discrete|continuous)\s++)?(net|class|node|potential|decision|utility|function|instance)\b")
_FIELD = re.compile(r"\w++\s*+=")
_VALUE = re.compile(rf'(?:{STRING}|[^";{{}}]++)*+', re.DOTALL)
_HEAD = re.compile(r"\(([^(){};|]*+)(?:\|([^(){};|]*+))?\)")
_BRACKET = re.compile(r"[()]")
_NAME = "latentia_name"  # in which version 0.1.0 kept a name that is not one of Hugin's identifiers
# pyAgrum and pgmpy look for the keywords even in names, and pgmpy splits a state at a space or a bracket.
_KEYWORDS = "net|class|potential|data|states|discrete|continuous|decision|utility|function|instance"
_RULES = NameRules(
    format="Hugin",
    variable=re.compile(rf"(?!(?:{_KEYWORDS}|.*node)\Z)[A-Za-z_][A-Za-z0-9_]*"),
    state=re.compile(r'(?!.*(?://|/\*|data=))(?:(?![(),"\\])[!-~])+'),
    needs_two_states=True,
)
_LABEL = re.compile(r'(?!.*(?:node |potential|//|/\*))[^"\\=\n]+')

Fields = dict[str, tuple[int, str]]  # each value's line and text


def _check_brackets(value: str) -> None:
    depth = 0
    for bracket in _BRACKET.finditer(re.sub(STRING, "", value, flags=re.DOTALL)):
        depth += 1 if bracket[0] == "(" else -1
        if depth > MOST_DEPTH:
            raise InputError(f"Brackets are nested over {MOST_DEPTH} deep, which is the limit.")
        if depth < 0:
            break
    if depth:
        raise InputError("The brackets of this value do not match.")


def _field(scanner: Scanner, fields: Fields) -> None:
    name = scanner.need(_FIELD, "a field, as name = value;")[0][:-1].strip()
    value = scanner.need(_VALUE, "a value")[0]
    fields[name] = scanner.draft.line, value.strip()
    scanner.draft.count(value.count("("))
    _check_brackets(value)
    scanner.sign(";")


def _fields(scanner: Scanner) -> Fields:
    fields: Fields = {}
    scanner.sign("{")
    while not scanner.skip("}"):
        _field(scanner, fields)
    return fields


def _states(name: str, fields: Fields, draft: Draft) -> list[str]:
    draft.line, text = fields.get("states", (draft.line, ""))
    if not re.fullmatch(rf'\((?:{STRING}|[^"()]++)*+\)', text, re.DOTALL):
        raise InputError(f'{name!r} needs a list of states, as states = ("yes" "no"); with its semicolon.')
    states = names_in(text[1:-1])
    if any(states):
        return states
    values = fields.get("state_values", (0, ""))[1].strip("()").split(None, MOST_STATES + 1)
    if len(values) == len(states) + 1:
        return [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    return values if len(values) == len(states) else list(map(str, range(len(states))))


def _potential(draft: Draft, children: list[str], parents: list[str], fields: Fields) -> None:
    if len(children) != 1:
        raise InputError("A potential needs one variable before the bar, as ( child | parent parent ).")
    scope = draft.family(children[0], parents)
    if "data" in fields:
        draft.line, text = fields["data"]
        table = draft.shaped(scope, numbers(_BRACKET.sub(" ", text)))
    elif "model_data" in fields:
        raise InputError(f"The table of {children[0]!r} is a formula. Have Hugin generate the tables, and save again.")
    elif fields.keys() - {"experience", "fading"}:
        raise InputError(f"The table of {children[0]!r} has no 'data' field.")
    else:  # the language's default
        table = np.ones(draft.model.shape(scope))
    draft.define(scope, table, weights=True)


def parse(text: str, path: Path) -> NetworkModel:
    """Read a net, or a class without instances."""
    draft = Draft(path)
    potentials = []
    names: dict[str, str] = {}
    in_class = False
    with draft.reading():
        scanner = Scanner(text, r"%[^\n]*+", draft)
        while scanner.more():
            if in_class and scanner.skip("}"):
                in_class = False
            elif in_class and _FIELD.match(scanner.text, scanner.at):
                _field(scanner, {})
            else:
                kind, keyword = scanner.need(_BLOCK, "'net', 'node' or 'potential'").groups()
                if keyword == "net":
                    _fields(scanner)
                elif keyword == "class":
                    in_class = bool(scanner.word())
                    scanner.sign("{")
                elif keyword == "potential":
                    head = scanner.need(_HEAD, "the variables, as ( child | parent parent )")
                    potentials.append((draft.line, head.groups(""), _fields(scanner)))
                elif keyword == "node" and kind != "continuous":
                    name = scanner.word()
                    fields = _fields(scanner)
                    names[name] = unquoted(fields.get(_NAME, (0, name))[1])
                    draft.declare(names[name], _states(name, fields, draft))
                    if PROPERTY in fields:
                        draft.original_names[names[name]] = unquoted(fields[PROPERTY][1])
                else:
                    raise only_chance(scanner.word(), kind if keyword == "node" else keyword)
        for draft.line, parts, fields in potentials:
            children, parents = ([names.get(word, word) for word in names_in(part.replace(",", " "))] for part in parts)
            _potential(draft, children, parents, fields)
        return draft.finish()


def _nested(table: FloatArray) -> str:
    return f"({written(table)})" if table.ndim == 1 else "(" + "\n    ".join(map(_nested, table)) + ")"


def lines(model: NetworkModel) -> Iterator[str]:
    """Write a net."""
    labels = model.names
    model, originals = renamed(model, _RULES)
    identifiers = model.names
    yield "net\n{\n}"
    for variable, (identifier, label, states) in enumerate(zip(identifiers, labels, model.states, strict=True)):
        yield f"node {identifier}\n{{\n  states = ( {' '.join(map(quoted, states))} );"
        if label != identifier and _LABEL.fullmatch(label):
            yield f"  label = {quoted(label)};"
        yield f'  {PROPERTY} = "{originals[variable]}";\n}}' if variable in originals else "}"
    for (*parents, child), table in model.factors():
        yield f"potential ( {identifiers[child]}{' | ' if parents else ''}{' '.join(identifiers[p] for p in parents)} )"
        yield f"{{\n  data = {_nested(table)};\n}}"
