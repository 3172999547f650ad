"""How good a tree is, in sentences."""

from collections.abc import Iterator

from latentia.core.parameters import parameter
from latentia.tree.explaining import wording
from latentia.tree.learning.scoring import ProbabilityScores, Residuals
from latentia.tree.model import TreeModel
from latentia.wording import figure, percent


def residual_text(residuals: Residuals) -> str:
    """Return "R² 0.812 and RMSE 3.38"."""
    return f"R² {residuals.r2:.3f} and RMSE {figure(residuals.rmse, 3)}"


def probability_text(scores: ProbabilityScores) -> str:
    """Return the log loss beside its baseline, and the AUC."""
    text = f"Log loss {scores.log_loss:.3f}, against {scores.baseline:.3f} for the base rates."
    if scores.auc is None:
        return text
    classes = f", the mean of {len(scores.curves)} classes'" if len(scores.curves) > 1 else ""
    return f"{text} AUC {scores.auc:.3f}{classes}."


def training_text(model: TreeModel) -> str:
    """Say how well a tree fits the rows that it was grown on."""
    training = model.training
    if isinstance(training, Residuals):
        return f"On the training rows, {residual_text(training)}."
    total = training.weights.sum()
    wrong = f"{wording.amount_text(training.error * total)} of {wording.amount_text(total)}"
    return f"Training error {percent(training.error)} ({wrong})."


def baseline_text(model: TreeModel) -> str:
    """Say how well one does without a tree."""
    if model.is_regression:
        return f"Always answering with the mean gives RMSE {figure(model.training.baseline, 3)}."
    return f"Always answering with the majority class gives {percent(model.training.baseline)}."


def summary(model: TreeModel) -> Iterator[str]:
    """Yield the lines on a tree's size and quality that a command prints."""
    validation, selection = model.validation, model.selection
    yield f"{wording.shape_text(model)}. {training_text(model)}"
    if selection and len(selection.leaves) > 1:
        largest = wording.leaves_text(selection.leaves[-1])
        yield f"That is the smallest tree within a standard error of the best, among those of up to {largest}."
    if model.tree.shrinkage and len(model.tree) > 1:
        yield (
            f"Each node's estimate leans on its parent's, with a weight of {model.tree.shrinkage:g} "
            f"({parameter('shrinkage', 0)} keeps the leaves' own)."
        )
    if not validation:
        yield baseline_text(model)
        return
    method = f"{len(validation.fold_scores)}-fold cross-validation"
    if isinstance(validation.judged, Residuals):
        error = figure(validation.standard_error, 2)
        yield f"By {method}: {residual_text(validation.judged)} (standard error {error}). {baseline_text(model)}"
    else:
        accuracy = f"{percent(validation.judged.accuracy)} (standard error {100 * validation.standard_error:.1f})"
        yield f"Accuracy by {method}: {accuracy}. {baseline_text(model)}"
    if validation.probabilities:
        yield f"{probability_text(validation.probabilities)} These are cross-validated too."
