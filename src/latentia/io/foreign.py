"""Polars and Arrow tables as pandas frames."""

from typing import Any

import pandas as pd


def _pandas_column(column: Any) -> Any:
    """Go by way of NumPy, because polars needs pyarrow to make pandas' columns itself."""
    import narwhals.stable.v2 as narwhals

    if column.dtype == narwhals.Enum or (column.dtype == narwhals.Categorical and column.implementation.is_pyarrow()):
        levels = column.cat.get_categories().to_list()
        return pd.Categorical(column.to_list(), levels, ordered=narwhals.is_ordered_categorical(column))
    if column.dtype.is_numeric():
        return (column.cast(narwhals.Float64) if column.dtype == narwhals.Decimal else column).to_numpy()
    if column.dtype.is_temporal() or (column.dtype == narwhals.Boolean and not column.null_count()):
        return column.to_numpy()
    return pd.Series(column.to_list(), dtype=object)


def as_pandas(data: Any) -> Any:
    """Return a polars or Arrow table or column as pandas' own, with its names, and anything else as it is."""
    if type(data).__module__.partition(".")[0] not in ("polars", "pyarrow"):
        return data
    import narwhals.stable.v2 as narwhals

    found = narwhals.from_native(data, pass_through=True, allow_series=True)
    if isinstance(found, narwhals.Series):
        return pd.Series(_pandas_column(found), name=found.name or None)
    found = found.collect() if isinstance(found, narwhals.LazyFrame) else found
    if isinstance(found, narwhals.DataFrame):
        return pd.DataFrame({name: _pandas_column(found[name]) for name in found.columns})
    return data.to_pandas() if hasattr(data, "to_pandas") else data
