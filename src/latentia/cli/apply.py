"""`latentia apply`: a saved model on new data."""

from pathlib import Path

from latentia.cli.options import Common, Input, Inputs, Types


def apply(
    model: Path, inputs: Inputs, /, *, common: Common = Common(), reading: Input = Input(), types: Types = Types()
) -> None:
    """Apply a saved model to new data, prepared as its training data was.

    Parameters
    ----------
    model
        A model file.
    inputs
        The new documents or table, in any form that `fit` reads. Columns are matched by name.
    """
    from latentia.cli import cluster_work, topics_apply
    from latentia.cluster.model import Clustering
    from latentia.loading import load_any

    fitted = load_any(model)
    if isinstance(fitted, Clustering):
        cluster_work.apply(fitted, inputs, common, reading, types)
    else:
        topics_apply.apply(fitted, inputs, common, reading)
