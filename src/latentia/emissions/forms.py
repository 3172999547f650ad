"""Choosing among diagonal, tied and full covariance by BIC, for each number of classes or states.

search = FormSearch(forms_to_try(observed, data, "auto", labelled=False, notes=notes))
best = [search.best(k, lambda form: Candidate(fit, bic, sound)) for k in sizes]
search.explain(k, "class")
"""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from latentia.core.errors import one_of
from latentia.core.parameters import parameter
from latentia.emissions.data import Data
from latentia.emissions.observed import Observed
from latentia.emissions.registry import AUTO, COVARIANCE_CHOICES, COVARIANCES, GAUSSIAN
from latentia.wording import counted

MOST_COLUMNS = 100  # Gaussian ones, for which `auto` tries correlations: a row costs their square
_PATIENCE = 2  # sizes in a row at which a form's BIC may rise, before only the leading form goes on
_MEANINGS = {
    "diag": "the Gaussian columns are independent within a {noun}",
    "tied": "the Gaussian columns are correlated, with one covariance matrix that every {noun} shares",
    "full": "the Gaussian columns are correlated, with a covariance matrix for each {noun}",
}
Outcome = TypeVar("Outcome")


def describe_form(form: str, noun: str) -> str:
    """Say in a clause what a kind of covariance means."""
    return _MEANINGS[form].format(noun=noun)


def forms_to_try(observed: Observed, data: Data, covariance: str, labelled: bool, notes: list[str]) -> list[str]:
    """Return the kinds of covariance to compare. `labelled` is whether every row has a label."""
    if one_of(covariance, parameter("covariance"), COVARIANCE_CHOICES) != AUTO:
        return [covariance]
    size = observed.distributions.count(GAUSSIAN)
    if labelled or size < 2:
        return ["diag"]
    if size > MOST_COLUMNS or data.n_rows < 2 * (size + 1):
        reason = f"there are more than {MOST_COLUMNS}" if size > MOST_COLUMNS else "there are too few rows"
        notes.append(
            f"The {size:,} Gaussian columns were taken as independent, since {reason}. "
            f"To let them be correlated, pass {parameter('covariance', 'tied')}."
        )
        return ["diag"]
    return list(COVARIANCES)


class Candidate(NamedTuple, Generic[Outcome]):
    """The best fit of one size and one kind of covariance."""

    outcome: Outcome
    bic: float
    sound: bool  # no class is degenerate


class FormSearch:
    """The BIC of each kind of covariance, at the sizes that were tried."""

    def __init__(self, forms: Sequence[str]) -> None:
        self.forms = forms
        self.bics: dict[int, dict[str, float]] = {}  # by size and form; a degenerate fit that lost is left out
        self.chosen: dict[int, str] = {}

    def _is_fading(self, form: str) -> bool:
        """Say if a form has fallen behind, and more classes have only made it worse. Its fits would be the slowest."""
        sizes = list(self.bics)[-_PATIENCE - 1 :]
        if len(sizes) <= _PATIENCE or form == self.chosen[sizes[-1]]:
            return False
        bics = [self.bics[k].get(form, float("inf")) for k in sizes]
        return bics == sorted(bics)

    def best(self, k: int, attempt: Callable[[str], Candidate[Outcome]]) -> Outcome:
        """Fit k classes with each form, and return the sound fit that has the lowest BIC. Give the sizes in order."""
        forms = [form for form in self.forms if not self._is_fading(form)]
        if k == 1 and "full" in forms:  # one class has nothing to be tied to
            forms = [form for form in forms if form != "tied"]
        candidates = {form: attempt(form) for form in forms}
        sound = {form: candidate for form, candidate in candidates.items() if candidate.sound} or candidates
        bics = {form: candidate.bic for form, candidate in sound.items()}
        self.chosen[k] = min(bics, key=bics.__getitem__)
        if k == 1 and "tied" in self.forms and "full" in bics:
            bics["tied"] = bics["full"]
        self.bics[k] = bics
        return sound[self.chosen[k]].outcome

    def explain(self, k: int, noun: str) -> list[str]:
        """Return the note that says which form was chosen for this size, if there was a choice."""
        if len(self.forms) < 2:
            return []
        form = self.chosen[k]
        bics = ", ".join(f"{name} {self.bics[k][name]:,.1f}" for name in self.forms if name in self.bics[k])
        return [
            f"BIC chose {form} covariance for {counted(k, noun)} ({bics}): {describe_form(form, noun)}. "
            f"Set it with {parameter('covariance')}."
        ]
