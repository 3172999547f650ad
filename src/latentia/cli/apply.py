"""`latentia apply`: a saved model on new data."""

from pathlib import Path

from latentia.cli.options import Common, Input, Inputs, Types, keywords
from latentia.cli.runner import running
from latentia.families import FAMILIES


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
    from latentia.io.archive import model_path
    from latentia.loading import load_family
    from latentia.network.formats import is_network_file, read_network

    if is_network_file(model):
        with running(Common(quiet=common.quiet)):  # which words the reader's warnings
            family, fitted = FAMILIES["network"], read_network(model)
    else:
        family, fitted = load_family(model)
    with running(common, family.name, [family.applied], inputs, run="applied", model=model_path(model)) as run:
        run.finish(family.module("result").apply_model(fitted, inputs, keywords(reading, types), run.threads))
