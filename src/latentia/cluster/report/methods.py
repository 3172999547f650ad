"""The methods paragraph: every setting and count, in words that can go into a paper."""

from collections.abc import Iterator

from latentia.cluster.model import Clustering
from latentia.cluster.references import REFERENCES
from latentia.cluster.selection import GAP_ROWS, SILHOUETTE_ROWS
from latentia.wording import counted, figure

OBJECTIVES = {
    "euclidean": ("k-means", "the sum of squared distances from the centres"),
    "cosine": ("spherical k-means", "the sum of one less the cosine with the centres"),
    "l1": ("k-medians", "the sum of L1 distances from the centres"),
}


def _preparation(model: Clustering) -> Iterator[str]:
    features = model.features
    by_offset: dict[float, list[str]] = {}
    for name, offset in features.logarithms.items():
        by_offset.setdefault(offset, []).append(f"“{name}”")
    if by_offset:
        parts = (
            f"{', '.join(names)} as log(x{f' + {offset:g}' if offset else ''})" for offset, names in by_offset.items()
        )
        yield f"Skewed columns were taken in logarithms: {'; '.join(parts)}."
    if model.wild_rows:
        yield (
            f"In {counted(len(model.wild_rows), 'row')}, a value lay more than the width of its column's central range "
            "outside that range, and was set to its nearest end."
        )
    if features.is_standardized:
        yield "Each column of numbers was scaled to a standard deviation of 1."
    if features.categories:
        yield (
            "Each category had an indicator column for each level, scaled so that a different level counts as much as "
            "the mean difference between two rows in a number, or a tenth of that if χ² tests related it to no "
            "other column."
        )
    if features.treatments is not None:
        yield "Any row with gaps was placed by the columns that it has."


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
    columns = counted(len(features.headings()), "word" if features.rules else "column")
    sentences = [
        f"{counted(int(model.sizes.sum()), 'row')} of {columns} were put into {counted(model.k, 'cluster')} by "
        f"{method}, which minimises J, {objective}."
    ]
    if features.table and features.table.weighting:
        sentences.append(features.table.weighting.describe())
    if features.rules:
        sentences.append("Words were weighted by tf-idf, with logarithmic counts.")
    sentences += _preparation(model)
    sentences.append(f"Lloyd's iteration ran from {start} {end}, and ended at J = {figure(model.inertia, 7)}.")
    if model.trials:
        sentences.append(
            "The number of clusters is the middle one of those that three measures prefer among "
            f"{', '.join(str(trial.k) for trial in model.trials)}: the silhouette (on up to {SILHOUETTE_ROWS:,} rows), "
            f"Calinski–Harabasz, and the gap statistic (on about {GAP_ROWS:,} rows at most, against {REFERENCES} "
            "reference sets)."
        )
    if model.stability:
        sentences.append(
            "A cluster's stability is its mean Jaccard index with the most similar cluster in "
            f"{counted(model.stability.n_resamples, 'bootstrap resample')} of "
            f"{counted(model.stability.n_rows, 'row')}, each clustered afresh (Hennig 2007)."
        )
    return " ".join(sentences)
