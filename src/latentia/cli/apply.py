"""`latentia apply`: a saved model on new data."""

import importlib
from pathlib import Path

from latentia.cli.options import Common, Input, Inputs, Variables


def apply(
    model: Path,
    inputs: Inputs,
    /,
    *,
    common: Common = Common(),
    reading: Input = Input(),
    types: Variables = Variables(),
) -> None:
    """Apply a saved model to new data, prepared as its training data was.

    Parameters
    ----------
    model
        A model file.
    inputs
        The new documents or table, in any form that `fit` reads. Columns are matched by name.
    """
    from latentia.loading import load_family

    family, fitted = load_family(model)
    module = "topics_apply" if family == "topics" else f"{family}_work"
    importlib.import_module(f"latentia.cli.{module}").apply(fitted, inputs, common, reading, types)
