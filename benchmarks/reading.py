"""From CSV to a `Dataset` whose columns all have their types and levels, beside `pandas.read_csv`."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import alternate, run, table, verdict
from latentia import Dataset

_ROWS, _COLUMNS = 1_000_000, 20
_LIMIT = 3  # times pandas' time
_ANSWERS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree", ""], object)
_KINDS = {
    "short decimals": lambda generator, n: generator.normal(50, 20, n).round(3),
    "full decimals": lambda generator, n: generator.normal(size=n),
    "codes": lambda generator, n: generator.integers(1, 6, n),
    "words": lambda generator, n: _ANSWERS[generator.integers(0, 6, n)],
    "amounts with gaps": lambda generator, n: pd.Series(generator.integers(0, 200_000, n), dtype="Int64").mask(
        generator.random(n) < 0.05
    ),
}


def write_table(path, kinds, n_rows):
    generator = np.random.default_rng(0)
    columns = {f"x{at}": _KINDS[kinds[at % len(kinds)]](generator, n_rows) for at in range(_COLUMNS)}
    pd.DataFrame(columns).to_csv(path, index=False)


def typed(path):
    """Read the file, and find every column's type, numbers and levels, as a fit would."""
    assert len(Dataset.read(path).schema.variables) == _COLUMNS


def _rows():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, kinds in {"all five kinds": list(_KINDS), **{kind: [kind] for kind in _KINDS}}.items():
            write_table(path, kinds, _ROWS)
            ours, theirs = alternate([functools.partial(typed, path), functools.partial(pd.read_csv, path)], rounds=3)
            size, target = (
                f"{path.stat().st_size / 1e6:.0f}",
                f"{_LIMIT} times as long, {verdict(ours <= _LIMIT * theirs)}",
            )
            yield name, size, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×", target


def reading():
    header = "columns", "MB", "latentia, s", "pandas, s", "times as fast", "target"
    table(f"{_ROWS:,} rows by {_COLUMNS} columns, from CSV to typed variables", header, _rows())


if __name__ == "__main__":
    run({"reading": reading}, ["pandas"])
