"""`latentia apply`: a saved model on new data."""

import importlib
from pathlib import Path

from latentia.cli.options import Common, Input, Inputs, Types
from latentia.cli.terminal import Terminal


def apply(
    model: Path,
    inputs: Inputs,
    /,
    *,
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Apply a saved model to new data, prepared as its training data was.

    Parameters
    ----------
    model
        A model file, or a network in BIF, XMLBIF, .net, .xdsl or UAI.
    inputs
        The new documents or table, in any form that `fit` reads. Columns are matched by name.
    """
    from latentia.cli.network_input import open_network
    from latentia.loading import load_family
    from latentia.network.formats import is_network_file

    if is_network_file(model):
        family, fitted = "network", open_network(str(model), None, Terminal(common))
    else:
        family, fitted = load_family(model)
    module = "topics_apply" if family == "topics" else f"{family}_work"
    importlib.import_module(f"latentia.cli.{module}").apply(fitted, inputs, common, reading, types)
