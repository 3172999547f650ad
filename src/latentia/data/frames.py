"""What estimators are given in Python: tables of any type, and labels of any type."""

import os
from typing import Any

import numpy as np
import pandas as pd
import scipy

from latentia.core.arrays import IntArray
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.data.levels import level_text
from latentia.io.foreign import as_pandas
from latentia.io.table import Table


def as_array(data: Any) -> Any:
    """Return an array in which a list's numbers have not become text beside its strings."""
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("The rows must all have one length.") from None
    return np.array(data, object) if array.dtype.kind in "US" and not isinstance(data, np.ndarray) else array


def _by_column(array: Any) -> Any:
    """Make the columns contiguous, a few rows at a time so that they stay in the cache."""
    if array.flags.f_contiguous:
        return array
    turned = np.empty(array.shape, array.dtype, "F")
    for first in range(0, len(array), 1024):
        turned[first : first + 1024] = array[first : first + 1024]
    return turned


def as_table(X: Any) -> Table:
    """Take a DataFrame, an array, a sparse matrix or a list of rows. scikit-learn's checks fix some of the wording."""
    if isinstance(X, str | os.PathLike):
        raise InputError("Expected a table, not a path. Read the file with Dataset.read(path).")
    X = as_pandas(X)
    if scipy.sparse.issparse(X):
        require_memory(32 * np.prod(X.shape, dtype=float), "This sparse matrix, made dense,", "Use fewer columns.")
        X = X.toarray()
    if not isinstance(X, pd.DataFrame):
        if (X := as_array(X)).ndim != 2:
            raise InputError(f"Expected a table with rows and columns, not {X.ndim} dimensions. Reshape your data.")
        X = pd.DataFrame(_by_column(X), copy=False)
    if not X.size:
        lacking = "feature(s)" if len(X) else "sample(s)"
        raise InputError(f"Found 0 {lacking} (shape={X.shape}) while a minimum of 1 is required.")
    if any(kind.kind == "c" for kind in X.dtypes):
        raise InputError("Complex data not supported.")
    numbered = not any(isinstance(name, str) for name in X.columns)
    cells = X.set_axis(list(map(str, range(X.shape[1]) if numbered else X.columns)), axis=1).reset_index(drop=True)
    return Table(cells, "The data", [], numbered=numbered)


def as_labels(y: Any, n_rows: int) -> tuple[Any, IntArray]:
    """Return the distinct labels in order, and each row's place among them: −1 for None, NaN or an empty string."""
    y = as_pandas(y)
    if isinstance(y, list | tuple) and all(isinstance(label, tuple) for label in y):
        y = pd.Series(y)
    y = y if isinstance(y, pd.Series) else as_array(y)
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.shape != (n_rows,):
        raise InputError(
            f"y should be a 1d array with a label for each of {n_rows:,} rows; it has the shape {y.shape}."
        )
    codes, found = pd.factorize(y)
    labels = found.tolist() if y.dtype.kind not in "mM" else list(found)
    kept = [at for at, label in enumerate(labels) if not isinstance(label, str) or label.strip()]
    try:
        kept.sort(key=labels.__getitem__)
    except TypeError:
        kept.sort(key=lambda at: level_text(labels[at]))
    places = np.full(len(labels) + 1, -1, np.int32)
    places[kept] = np.arange(len(kept))
    return label_array([labels[at] for at in kept], y.dtype), places[codes]


def label_array(labels: list[Any], dtype: Any = object) -> Any:
    """Return labels as an array, of their own type if they are all truths, integers or floats."""
    if isinstance(dtype, np.dtype) and dtype.kind in "biufU":
        return np.array(labels, dtype)
    labels = [label.item() if isinstance(label, np.number | np.bool_) else label for label in labels]
    if set(map(type, labels)) in ({bool}, {int}, {float}):
        return np.array(labels)
    return np.fromiter((tuple(label) if isinstance(label, list) else label for label in labels), object, len(labels))
