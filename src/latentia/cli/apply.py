"""`latentia apply`: a saved model on new data."""

from pathlib import Path

from latentia.cli.options import Common, DateOrder, Embed, Input, Inputs, Types, embeddings_of, keywords
from latentia.cli.runner import running
from latentia.core.errors import InputError
from latentia.families import FAMILIES


def apply(
    model: Path,
    inputs: Inputs,
    /,
    *,
    embed: Embed = None,
    date_order: DateOrder = None,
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
    embed
        For topics that were fitted with --embed: download their encoder, or name its folder or a .npy file.
    """
    from latentia.io.archive import model_path
    from latentia.loading import load_family
    from latentia.network.formats import is_network_file, read_network

    if is_network_file(model):
        with running(Common(quiet=common.quiet)):  # which words the reader's warnings
            family, fitted = FAMILIES["network"], read_network(model)
    else:
        family, fitted = load_family(model)
    if embed is not None and family.name != "topics":
        raise InputError("--embed is for topic models, and this is not one. Leave it out.")
    options = keywords(reading, types) | ({"date_order": date_order} if date_order else {})
    with running(common, family.name, [family.applied], inputs, run="applied", model=model_path(model)) as run:
        own = {"embeddings": embeddings_of(embed), "watch": run.terminal.watch} if family.name == "topics" else {}
        run.finish(family.module("result").apply_model(fitted, inputs, options, run.threads, **own))
