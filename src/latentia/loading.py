"""From a model file to its family's model, and its estimator."""

from typing import Any

from latentia.cluster import storage as clusters
from latentia.cluster.model import Clustering
from latentia.io.archive import open_archive
from latentia.io.source import PathLike
from latentia.topics import storage as topics
from latentia.topics.fitting import require_room
from latentia.topics.model import TopicModel


def load_any(path: PathLike) -> Clustering | TopicModel:
    """Read a model file of any kind."""
    with open_archive(path) as archive:
        model = clusters.from_archive(archive) if archive.kind == clusters.KIND else topics.from_archive(archive)
    if isinstance(model, TopicModel):
        require_room(model.corpus, model.n_topics)
    return model


def load(path: PathLike) -> Any:
    """Open a saved model. Nothing in the file is run."""
    from latentia.cluster.estimator import wrap as wrap_clusters
    from latentia.topics.estimator import wrap as wrap_topics

    model = load_any(path)
    return wrap_clusters(model) if isinstance(model, Clustering) else wrap_topics(model)
