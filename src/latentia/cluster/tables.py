"""What is said about a clustering: its tidy tables, and each cluster in a few words."""

import numpy as np
import pandas as pd

from latentia.cluster.model import Assignment, Clustering, in_input_order
from latentia.core.arrays import FloatArray, IntArray
from latentia.io.tidy import beside
from latentia.wording import shorten

_MARKED = 0.5  # standard deviations from the mean of all rows


def scores(model: Clustering) -> FloatArray:
    """Return how many standard deviations each centre lies from the mean of all rows, in each column."""
    deviation = model.deviation
    spread = np.sqrt(deviation.total_by_column)
    varies = spread > 1e-12 * np.abs(deviation.mean)
    points = model.centres if model.settings.metric == "l1" else deviation.means
    return np.where(varies, points - deviation.mean, 0) / np.where(varies, spread, 1)


def separation(model: Clustering) -> FloatArray:
    """Return the share of each column's variance that lies between the clusters."""
    total = model.deviation.total_by_column
    return np.where(scores(model).any(axis=0), model.deviation.between_by_column / np.where(total > 0, total, 1), 0)


def digits(model: Clustering) -> IntArray:
    """Return how many digits each column needs for its centres to be told apart."""
    centres = model.features.original(model.centres)
    size = np.abs(centres).max(axis=0).astype(float)
    spread = np.ptp(centres, axis=0)
    return np.clip(3 + np.log10(np.where(spread > 0, size / np.where(spread > 0, spread, 1), 1)), 4, 12).astype(int)


def excess(model: Clustering) -> FloatArray:
    """Return each cluster's means less those of all rows; of a single cluster, its means."""
    return model.deviation.means - (model.deviation.mean if model.k > 1 else 0)


def telling_columns(model: Clustering, n: int) -> IntArray:
    """Return for each cluster the columns in which it stands out most, or the words that it has most in excess."""
    standing = excess(model) if model.settings.metric == "cosine" else np.abs(scores(model))
    return np.argsort(-standing, axis=1, kind="stable")[:, :n]


def descriptions(model: Clustering, n: int = 3) -> list[str]:
    """Describe each cluster by its words, or by the columns in which it is high or low."""
    names = [shorten(name, 30) for name in model.features.names]
    standing = scores(model)
    if model.features.rules:
        return [", ".join(names[word] for word in words) for words in telling_columns(model, 2 * n)]
    return [
        ", ".join(f"{'high' if row[at] > 0 else 'low'} {names[at]}" for at in columns if abs(row[at]) >= _MARKED)
        or "near the average"
        for row, columns in zip(standing, telling_columns(model, n), strict=True)
    ]


def cluster_table(model: Clustering) -> pd.DataFrame:
    """Return a row for each cluster, with its centre in the original units; for text, without."""
    added = pd.DataFrame(
        {
            "cluster": range(model.k),
            "size": model.sizes,
            "share": model.deviation.shares,
            "within": model.deviation.within_by_cluster,
            "description": descriptions(model),
        }
    )
    if model.features.rules:
        return added
    centres = pd.DataFrame(model.features.original(model.centres), columns=model.features.names)
    return beside(centres, added, own_first=True)


def word_table(model: Clustering, n: int = 20) -> pd.DataFrame:
    """Return each cluster's most telling words, with their weights in its centre."""
    words = telling_columns(model, n)
    clusters, ranks = np.indices(words.shape).reshape(2, -1)
    spelled = np.array(model.features.names, object)[words.ravel()]
    weights = model.centres[clusters, words.ravel()]
    return pd.DataFrame({"cluster": clusters, "rank": ranks, "word": spelled, "weight": weights})


def row_table(placed: Assignment) -> pd.DataFrame:
    """Return the input's columns, then each row's cluster and distance from its centre; both empty if it has none."""
    used = placed.rows.used
    added = pd.DataFrame(
        {
            "cluster": pd.Series(in_input_order(placed.labels, used, -1), dtype="Int64").where(used),
            "distance": in_input_order(placed.distances, used, np.nan),
        }
    )
    return added if placed.rows.table is None else beside(placed.rows.table, added)
