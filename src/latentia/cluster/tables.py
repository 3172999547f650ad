"""What is said about a clustering: its tidy tables, and each cluster in a few words."""

import numpy as np
import pandas as pd

from latentia.cluster.model import Assignment, Clustering, in_input_order
from latentia.cluster.stability import STABLE
from latentia.core.arrays import FloatArray, IntArray
from latentia.io.tidy import beside
from latentia.wording import abridged, counted, figure, shorten

_MARKED = 0.5  # standard deviations from the mean of all rows
_MARKED_SHARE = 0.2  # a level's share in a cluster, above that in all rows
_SHOWN = 8


def scores(model: Clustering) -> FloatArray:
    """Return how many standard deviations each centre lies from the mean of all rows, in each column."""
    deviation = model.deviation
    spread = np.sqrt(deviation.total_by_column)
    varies = spread > 1e-12 * np.abs(deviation.mean)
    points = model.centres if model.settings.metric == "l1" else deviation.means
    return np.where(varies, points - deviation.mean, 0) / np.where(varies, spread, 1)


def separation(model: Clustering) -> FloatArray:
    """Return the share of each variable's variance that lies between the clusters. A category's is over its levels."""
    deviation = model.deviation
    starts = [own.start for own in model.features.spans]
    between = np.add.reduceat(np.where(scores(model).any(axis=0), deviation.between_by_column, 0), starts)
    total = np.add.reduceat(deviation.total_by_column, starts)
    return between / np.where(total > 0, total, 1)


def best_separating(model: Clustering, n: int = _SHOWN) -> list[int]:
    """Return the variables that separate the clusters best, in their own order; for text, none."""
    return [] if model.features.rules else sorted(np.argsort(-separation(model), kind="stable")[:n].tolist())


def level_shares(model: Clustering) -> list[FloatArray]:
    """Return for each category the (clusters + 1, levels) shares. The last row is that of all clusters together."""
    if not model.features.categories:
        return []
    means = model.features.original(np.vstack([model.deviation.means, model.deviation.mean]))
    return [means[:, own].clip(0, 1) for _, own in model.features.categories]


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
    """Return for each cluster the numbers in which it stands out most, or the words that it has most in excess."""
    standing = excess(model) if model.settings.metric == "cosine" else np.abs(scores(model))
    return np.argsort(-standing[:, : model.features.n_numbers], axis=1, kind="stable")[:, :n]


def descriptions(model: Clustering, n: int = 3, longest_name: int = 32) -> list[str]:
    """Describe each cluster by its words; or by the numbers in which it is high or low, and its levels in excess."""
    features = model.features
    if features.rules:
        return [", ".join(shorten(features.names[at], 30) for at in words) for words in telling_columns(model, 2 * n)]
    names = abridged(features.headings(), longest_name)
    traits = [
        [(abs(row[at]), f"{'high' if row[at] > 0 else 'low'} {names[at]}") for at in columns if abs(row[at]) >= _MARKED]
        for row, columns in zip(scores(model), telling_columns(model, n), strict=True)
    ]
    categories = zip(names[features.n_numbers :], features.categories, level_shares(model), strict=True)
    for name, (variable, _), shares in categories:
        levels = abridged(variable.levels or (), 24)
        for own, found in zip(shares, traits, strict=False):
            at = int((own - shares[-1]).argmax())
            if (above := own[at] - shares[-1, at]) >= _MARKED_SHARE:
                score = above / np.sqrt(shares[-1, at] * (1 - shares[-1, at]))
                found.append((score, f"{'' if own[at] > 0.5 else 'often '}{name} = {levels[at]}"))
    if model.settings.metric != "cosine":  # under which the largest shares come first
        traits = [sorted(found, key=lambda trait: -trait[0]) for found in traits]
    return [", ".join(phrase for _, phrase in found[:n]) or "near the average" for found in traits]


def centre_cells(model: Clustering, variables: list[int], longest_level: int) -> list[list[str]]:
    """Return each cluster's centre in these variables, as text. Of a category that is its commonest level."""
    features = model.features
    centres = features.original(model.centres)
    needed = digits(model).tolist()
    shares = level_shares(model)
    columns = []
    for at in variables:
        if at < features.n_numbers:
            columns.append([figure(value, needed[at]) for value in centres[:, at]])
        else:
            levels = abridged(features.categories[at - features.n_numbers][0].levels or (), longest_level)
            columns.append([f"{levels[own.argmax()]} ({own.max():.0%})" for own in shares[at - features.n_numbers]])
    return [[column[k] for column in columns] for k in range(model.k)]


def stability_verdict(model: Clustering) -> str:
    """Say which clusters come back when the rows are resampled, if that was measured."""
    if model.stability is None:
        return ""
    jaccard = np.array(model.stability.jaccard)
    start = f"In {counted(model.stability.n_resamples, 'resample')} of the rows,"
    if jaccard.min() >= STABLE:
        return f"{start} every cluster comes back: the lowest stability is {jaccard.min():.2f} out of 1."
    doubtful = np.flatnonzero(jaccard < STABLE)
    numbers = ", ".join(map(str, doubtful[:10])) + ("…" if len(doubtful) > 10 else "")
    which = f"cluster {numbers} does" if len(doubtful) == 1 else f"clusters {numbers} do"
    return f"{start} {which} not come back reliably (a stability below {STABLE}). Another k may suit the data better."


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
    if model.stability:
        added["stability"] = model.stability.jaccard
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
    """Return the input's columns, then each row's cluster and distance from its centre; both empty if it has none.

    If there are wild values, a column before those names each row's.
    """
    used = placed.rows.used
    added = pd.DataFrame(
        {
            "cluster": pd.Series(in_input_order(placed.labels, used, -1), dtype="Int64").where(used),
            "distance": in_input_order(placed.distances, used, np.nan),
        }
    )
    if placed.wild:
        wild = np.full(len(used), "", object)
        for name, rows in placed.wild.items():
            wild[rows] = [f"{others}; {name}" if others else name for others in wild[rows]]
        added.insert(0, "wild", wild)
    return added if placed.rows.table is None else beside(placed.rows.table, added)
