"""The methods paragraph: every setting and count, in words that can go into a paper."""

from latentia.tree.explaining import wording
from latentia.tree.model import TreeModel, n_levels
from latentia.wording import counted, percent


def describe(model: TreeModel) -> str:
    """Return the paragraph."""
    settings = model.settings
    validation = model.validation
    weighting = model.schema.weighting
    levels = n_levels(model.schema)
    method = "C4.5 (Quinlan 1993), by gain ratio" if settings.by_ratio else "ID3 (Quinlan 1986), by information gain"
    least = settings.min_samples_leaf or (2 if settings.by_ratio else 0)
    least = max(least, settings.min_weight_fraction_leaf * model.tree.weights[0])
    sentences = [
        f"A decision tree for {counted(len(model.names), 'class')} was grown on {counted(model.n_rows, 'row')} and "
        f"{counted(len(levels), 'attribute')} ({levels.count(0):,} numeric) with {method}.",
        weighting.describe() if weighting else "The rows were weighted." if model.weighted else "",
        "A category splits into a branch for each level, and a number midway between two values, "
        + ("any number of times on a path." if settings.reuses else "at most once on a path."),
        "A row with a gap goes down every branch, in the shares of the other rows.",
        f"A test needed two branches of at least {least:g} rows." if least else "",
        f"The depth was limited to {settings.max_depth}." if settings.max_depth is not None else "",
        f"Subtrees were replaced or raised by their estimated errors, at confidence {settings.confidence:g}."
        if settings.prunes
        else "The tree was not pruned.",
        f"It has {wording.shape_text(model)}, and a training error of {percent(model.training.error)}.",
    ]
    if validation:
        sentences.append(
            f"Accuracy by stratified {len(validation.accuracies)}-fold cross-validation (seed {validation.seed}) was "
            f"{percent(validation.confusion.accuracy)}."
        )
    return " ".join(filter(None, sentences))
