"""The methods paragraph: every setting and count, in words that can go into a paper."""

from latentia.cluster.model import Clustering
from latentia.cluster.selection import GAP_ROWS, REFERENCES, SILHOUETTE_ROWS
from latentia.wording import counted, figure

OBJECTIVES = {
    "euclidean": ("k-means", "the sum of squared distances from the centres"),
    "cosine": ("spherical k-means", "the sum of one less the cosine with the centres"),
    "l1": ("k-medians", "the sum of L1 distances from the centres"),
}


def describe(model: Clustering) -> str:
    """Return the paragraph."""
    settings, features = model.settings, model.features
    method, objective = OBJECTIVES[settings.metric]
    start = "given centres"
    if isinstance(settings.init, str):
        start = "greedy k-means++" if settings.init == "k-means++" else "random rows"
        if settings.local_search:
            start += " and a local search by breathing"
        start += f" (seed {settings.seed}"
        start += f", the best of {settings.n_init} starts)" if settings.n_init > 1 else ")"
    end = "until no row changed its cluster" if model.converged else f"for {counted(model.steps, 'step')}"
    columns = counted(len(features.names), "word" if features.rules else "column")
    sentences = [
        f"{counted(int(model.sizes.sum()), 'row')} of {columns} were put into {counted(model.k, 'cluster')} by "
        f"{method}, which minimises J, {objective}."
    ]
    if features.table and features.table.weighting:
        sentences.append(features.table.weighting.describe())
    if features.rules:
        sentences.append("Words were weighted by tf-idf, with logarithmic counts.")
    if features.shift is not None:
        sentences.append("Each column was first scaled to a standard deviation of 1.")
    sentences.append(f"Lloyd's iteration ran from {start} {end}, and ended at J = {figure(model.inertia, 7)}.")
    if model.trials:
        sentences.append(
            "The number of clusters is the middle one of those that three measures prefer among "
            f"{', '.join(str(trial.k) for trial in model.trials)}: the silhouette (on up to {SILHOUETTE_ROWS:,} rows), "
            f"Calinski–Harabasz, and the gap statistic (on about {GAP_ROWS:,} rows at most, against {REFERENCES} "
            "reference sets)."
        )
    return " ".join(sentences)
