"""From a model file to its family's estimator."""

from typing import Any

from latentia.io.source import PathLike


def load(path: PathLike) -> Any:
    """Open a saved model. Nothing in the file is run."""
    from latentia.topics.estimator import wrap
    from latentia.topics.storage import load_model

    return wrap(load_model(path))
