"""Parameters that a user gives: as arrays, or as a folder of text files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter
from latentia.data.levels import level_text
from latentia.hmm.inference.checks import as_numbers, check_states, probabilities
from latentia.hmm.reading.files import COMMENT, DRESSING, NUMERAL
from latentia.io.delimited import unfenced
from latentia.io.source import read_text, split_lines
from latentia.wording import counted, listed

PARAMETERS = "start", "transition", "emission_probabilities", "means", "covariances", "rates"
_TYPED_SLACK = 1.5e-3  # 0.333 three times is a third each


class Given(NamedTuple):
    """Checked parameters, under the names that `problem.Constraints` has for them."""

    k: int
    arrays: dict[str, FloatArray]
    states: tuple[Any, ...] = ()
    symbols: tuple[str, ...] = ()  # as they stand in the data
    meanings: tuple[str, ...] = ()  # names for symbols that are numbers


def names_for(names: Any, size: int, what: str) -> tuple[Any, ...]:
    """Return so many different names, or none if None is given."""
    if names is None:
        return ()
    names = tuple(names.tolist() if isinstance(names, np.ndarray) else names)
    if len(names) != size or len(set(map(level_text, names)) - {""}) != size:
        raise InputError(f"There are {size:,} {what}, so they need {size:,} different names, not {listed(names)}.")
    return names


def _by_state(given: Any, name: str, k: int, least: float) -> FloatArray:
    values = as_numbers(given, name)
    if values.shape[:1] != (k,) or values.ndim > 2 or not values.size:
        raise InputError(f"{name} has the shape {values.shape}; it needs a number, or a row, for each of {k} states.")
    if not (fine := (values >= least) & (values < 1e100)).all():
        raise InputError(f"{name} holds {values.flat[fine.argmin()]:g}, which is out of range.")
    return values.reshape(k, -1).T


def _variances(given: Any, k: int, size: int | None) -> FloatArray:
    matrices = as_numbers(given, "covariances")
    if matrices.ndim < 3:
        variances = _by_state(matrices, "covariances", k, 1e-200)
        if len(variances) not in (1, size or len(variances)):
            raise InputError(f"covariances has {counted(len(variances), 'column')}, and means has {size}.")
        return np.repeat(variances, (size or len(variances)) // len(variances), axis=0)
    if matrices.shape != (k, *[size or matrices.shape[1]] * 2):
        raise InputError(
            f"covariances has the shape {matrices.shape}; it needs a square matrix for each of {k} states."
        )
    if not is_covariance(matrices):
        raise InputError("Each matrix in covariances must be symmetric and positive definite.")
    return matrices.reshape(k, -1).T


def is_covariance(matrices: FloatArray) -> bool:
    """Say whether each of a stack of matrices is symmetric and positive definite."""
    spreads = np.sqrt(np.abs(np.diagonal(matrices, axis1=1, axis2=2))) + 1e-150
    if not (np.abs(matrices) < 1e250).all():
        return False
    scaled = matrices / spreads[:, None] / spreads[..., None]
    return bool(np.allclose(scaled, scaled.transpose(0, 2, 1)) and np.linalg.eigvalsh(scaled).min() > 1e-15)


def given_arrays(values: dict[str, Any], k: int | None = None, states: Any = None, symbols: Any = None) -> Given:
    """Check any of the PARAMETERS. Unless `k` is given, `start` tells the number of states."""
    if unknown_symbols := sorted(map(str, values.keys() - set(PARAMETERS))):
        raise InputError(
            f"There is no parameter {unknown_symbols[0]!r}.{nearest(unknown_symbols[0], PARAMETERS)} They are "
            f"{listed(PARAMETERS)}."
        )
    values, arrays = {name: own for name, own in values.items() if own is not None}, dict[str, FloatArray]()
    k = check_states(len(probabilities(values.get("start"), "start", (None,))) if k is None else k)
    for name, shape in ("start", (k,)), ("transition", (k, k)):
        if name in values:
            arrays[name] = probabilities(values[name], name, shape)
    if "emission_probabilities" in values:
        arrays["probabilities"] = probabilities(values["emission_probabilities"], "emission_probabilities", (k, None)).T
    for name, least in ("means", -1e100), ("rates", 0):
        if name in values:
            arrays[name] = _by_state(values[name], name, k, least)
    if "covariances" in values:
        arrays["variances"] = _variances(values["covariances"], k, len(arrays.get("means", ())) or None)
    if sum(bool(arrays.keys() & own) for own in ({"probabilities"}, {"means", "variances"}, {"rates"})) > 1:
        raise InputError("Give one kind of emission: emission_probabilities, or means and covariances, or rates.")
    size = len(arrays.get("probabilities", ()))
    levels = names_for(range(size) if symbols is None else symbols, size, "symbols")
    return Given(k, arrays, names_for(states, k, "states"), tuple(map(level_text, levels)))


class _Matrix(NamedTuple):
    values: FloatArray
    rows: tuple[str, ...]  # names, where the file has them
    columns: tuple[str, ...]


def _number(field: str) -> float | None:
    parts = field.removesuffix("‰").split("/")
    if len(parts) > 2 or not all(map(NUMERAL.fullmatch, parts)) or (len(parts) > 1 and not float(parts[1])):
        return None
    return float(parts[0]) / float([*parts, "1"][1]) / (100 if field.endswith("‰") else 1)


def _rows(text: str) -> list[tuple[int, list[str]]]:
    """Return each row's fields, with the line on which it starts."""
    text = DRESSING.sub("", COMMENT.sub("", re.sub(r"(?<=[0-9])%(?![A-Za-z])", "‰", text)))
    if (
        "." not in text
        and re.search(r"(?<![0-9,])0,[0-9]*[1-9](?![0-9]*,[0-9])", text)
        and not re.fullmatch(r"[][01,;\s]*", text)
    ):
        text = re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text)  # decimal commas
    ends = (
        r"\]"
        if re.search(r"\[\s*\[", text)
        else r"[;\n]"
        if "[" in text or re.search(r"\d[ ,]+[\d.].*;", text)
        else r"\n"
    )
    rows, line = [], 1
    for part in re.split(f"({ends})", re.sub(r" */ *", "/", text)):
        if fields := re.sub(r"[][,;|:]", " ", part).split():
            rows.append((line + part[: len(part) - len(part.lstrip(",\n "))].count("\n"), fields))
        line += part.count("\n")
    return rows


def read_matrix(path: Path, encoding: str | None) -> _Matrix:
    """Read numbers as Octave, NumPy, a spreadsheet or a person writes them, with any names of rows and columns."""
    rows, header, names = (
        _rows("\n".join(split_lines(re.sub(r'^"?sep=.*', "", unfenced(read_text(path, encoding)))))),
        list[str](),
        list[str](),
    )
    while rows and _number(rows[0][1][-1]) is None:
        header = rows.pop(0)[1]
    if not rows:
        raise InputError(f"{path}: holds no numbers.")
    if all(_number(fields[0]) is None for _, fields in rows):
        names = [fields.pop(0) for _, fields in rows]
    for line, fields in rows:
        if stray := next((field for field in fields if _number(field) is None), None):
            raise InputError(f"{path}, line {line}: {stray!r} is not a number. Start a comment with #.")
        if len(fields) != len(rows[0][1]):
            raise InputError(
                f"{path}, line {line}: has {counted(len(fields), 'number')}, and the first row has {len(rows[0][1])}."
            )
    values = np.array([list(map(_number, fields)) for _, fields in rows], float)
    labelled = names and len(header) - values.shape[1] in (0, 1)  # without names of rows, words above may be a title
    return _Matrix(values, tuple(names), tuple(header[-values.shape[1] :]) if labelled else ())


def find_file(folder: Path, *stems: str) -> Path | None:
    """Return the folder's text file of one of these names, in any letter case."""
    found = {path.name.lower().removesuffix(".gz"): path for path in sorted(folder.iterdir())}
    names = (
        stem + plural + end for stem in stems for plural in ("", "s") for end in (".txt", ".csv", ".tsv", ".dat", "")
    )
    return next((found[name] for name in names if name in found), None)


def read_folder(folder: Path, encoding: str | None = None) -> Given:
    """Read prior.txt, transition.txt and emission.txt."""
    paths = {
        name: find_file(folder, name, *more)
        for name, *more in (["prior", "start", "initial"], ["transition"], ["emission"])
    }
    if lacking := [f"{name}.txt" for name, path in paths.items() if path is None]:
        raise InputError(f"{folder}: lacks {listed(lacking)}. Name a folder of parameters, or a saved model.")
    prior, moves, emitted = (read_matrix(Path(str(path)), encoding) for path in paths.values())
    start = probabilities(
        prior.values.ravel() if 1 in prior.values.shape else prior.values, str(paths["prior"]), (None,), _TYPED_SLACK
    )
    k = check_states(len(start))
    transition = probabilities(moves.values, str(paths["transition"]), (k, k), _TYPED_SLACK)
    chances = probabilities(emitted.values, str(paths["emission"]), (k, None), _TYPED_SLACK)
    named = [own for own in (prior.rows, moves.rows, moves.columns, emitted.rows) if len(own) == k]
    if len({tuple(map(str.lower, own)) for own in named}) > 1:
        raise InputError(f"{folder}: its files name the states differently, or in different orders. Make them agree.")
    arrays = {"start": start, "transition": transition, "probabilities": chances.T}
    return Given(k, arrays, names_for(named[0] if named else None, k, "states"), (), emitted.columns)


def number_symbols(given: Given, tokens: Sequence[str], first: int | None, source: str) -> tuple[Given, str]:
    """Settle whether the tokens of a folder's model count from 0 or from 1, and say which was taken."""
    size, found = len(given.arrays["probabilities"]), set(tokens)
    if given.meanings and first is None and not all(map(str.isdigit, found)):
        return given._replace(symbols=given.meanings, meanings=()), ""
    reason = f"as {parameter('first_token')} says"
    if first is None:
        if not all(map(NUMERAL.fullmatch, found)):
            words = sorted(token for token in found if not NUMERAL.fullmatch(token))
            raise InputError(
                f"{source}: has the tokens {listed(words, 4)}. Name the emissions' columns with {parameter('symbols')}."
            )
        if ("0" in found) == (str(size) in found):
            cause = f"has both 0 and {size}, and there are only {size} symbols. Mend the tokens"
            ask = (
                f"has neither 0 nor {size}, so its tokens may count from 0 or from 1. "
                f"Say which with {parameter('first_token')}"
            )
            raise InputError(f"{source}: {cause if '0' in found else ask}.")
        first = int("0" not in found)
        reason = "since 0 is among them" if "0" in found else f"since the last of {size} symbols is written {size}"
    symbols = tuple(map(str, range(first, first + size)))
    return given._replace(symbols=symbols), f"The tokens count from {first}, {reason}."
