"""The methods paragraph: every setting and count, in words that can go into a paper."""

from latentia.tree.explaining import quality, wording
from latentia.tree.learning.scoring import Residuals
from latentia.tree.learning.selection import N_FOLDS
from latentia.tree.learning.settings import J48_CONFIDENCE
from latentia.tree.model import TreeModel, n_levels
from latentia.wording import counted, percent


def _growing(model: TreeModel) -> str:
    levels = n_levels(model.schema)
    data = f"{counted(model.n_rows, 'row')} and {counted(len(levels), 'attribute')} ({levels.count(0):,} numeric)"
    if model.is_regression:
        return f"A regression tree was grown on {data} by least squares (Breiman et al. 1984)."
    by_ratio = model.settings.by_ratio
    method = "C4.5 (Quinlan 1993), by gain ratio" if by_ratio else "ID3 (Quinlan 1986), by information gain"
    return f"A decision tree for {counted(len(model.names), 'class')} was grown on {data} with {method}."


def _pruning(model: TreeModel) -> str:
    settings, selection = model.settings, model.selection
    if not settings.prunes:
        return "The tree was not pruned."
    if settings.prunes_by_loss and selection:
        folds = f"{N_FOLDS} folds" if selection.n_folds == N_FOLDS else f"{selection.n_folds} of {N_FOLDS} folds"
        if selection.share < 1:
            folds += f" of a random {percent(selection.share)} of the rows"
        return (
            "Of its prunings by cost and complexity (Breiman et al. 1984), the smallest was kept whose "
            f"{'squared error' if model.is_regression else 'log loss'} was within a standard error of the best, by "
            f"cross-validation in {folds} (seed {selection.seed})."
        )
    if model.is_regression or len(model.tree) == 1:
        return ""
    confidence = settings.confidence or J48_CONFIDENCE
    return f"Subtrees were replaced or raised by their estimated errors, at confidence {confidence:g}."


def _shrinking(model: TreeModel) -> str:
    if not model.tree.shrinkage:
        return ""
    is_learned = model.selection and model.settings.shrinkage is None
    return (
        f"Each node's estimate was shrunk towards its parent's, which counted for {model.tree.shrinkage:g} "
        + ("row" if model.tree.shrinkage == 1 else "rows")
        + (", an amount chosen by cross-validation." if is_learned else ".")
    )


def _judging(model: TreeModel) -> str:
    validation = model.validation
    if not validation:
        return ""
    judged, scores = validation.judged, validation.probabilities
    kind = f"{len(validation.fold_scores)}-fold cross-validation (seed {validation.seed})"
    if model.selection:
        kind += ", in which each fold made those choices anew,"
    if isinstance(judged, Residuals):
        return f"By {kind} it had {quality.residual_text(judged)}."
    found = f"Accuracy by stratified {kind} was {percent(judged.accuracy)}."
    return f"{found} {quality.probability_text(scores)}" if scores else found


def describe(model: TreeModel) -> str:
    """Return the paragraph."""
    settings = model.settings
    weighting = model.schema.weighting
    least = max(settings.least_leaf, settings.min_weight_fraction_leaf * model.tree.weights[0])
    sentences = [
        _growing(model),
        weighting.describe() if weighting else "The rows were weighted." if model.weighted else "",
        "A category splits into a branch for each level, and a number midway between two values, "
        + ("any number of times on a path." if settings.reuses else "at most once on a path."),
        "A row with a gap goes down every branch, in the shares of the other rows.",
        f"A test needed two branches of at least {least:g} rows." if least else "",
        f"The depth was limited to {settings.max_depth}." if settings.max_depth is not None else "",
        _pruning(model),
        _shrinking(model),
        f"The tree has {wording.shape_text(model)}.",
        quality.training_text(model),
        _judging(model),
    ]
    return " ".join(filter(None, sentences))
