"""Interventions. To set a variable by force is to cut it off from its parents, and to make one state certain."""

from collections.abc import Collection
from typing import NamedTuple

from latentia.core.errors import InputError
from latentia.network.graph.adjustment import adjustment_set, descendants
from latentia.network.graph.equivalence import reversible_edges
from latentia.network.inference.evidence import Evidence, Given, Intervention, read_evidence
from latentia.network.model import NetworkModel
from latentia.wording import listed


def read_intervention(model: NetworkModel, do: Given, evidence: Evidence) -> dict[int, int]:
    """Read {variable: state}, for a question that has this evidence too."""
    forced = read_evidence(model, do)
    if forced.variables and not model.directed:
        raise InputError("An intervention needs arrows from causes to effects, and a Markov network has none.")
    if forced.soft:
        raise InputError(f"An intervention sets {listed(model.named(forced.soft))} to one state, not to likelihoods.")
    if both := sorted(forced.hard.keys() & evidence.variables):
        raise InputError(f"{listed(model.named(both))} cannot be both observed and set. Choose one.")
    return forced.hard


def as_seen(do: Intervention, evidence: Evidence) -> Evidence:
    """Return the evidence, with the states that are set as if they had only been observed."""
    return Evidence({**do, **evidence.hard}, evidence.soft)


def phrases(model: NetworkModel, do: Intervention) -> list[str]:
    """Return each part of an intervention as it would be typed."""
    return Evidence(dict(do), {}).phrases(model)


class Adjustment(NamedTuple):
    """How observations alone would give an intervention's effect on one variable."""

    outcome: str
    is_affected: bool
    variables: list[str] | None  # None if no set meets the back-door criterion

    def sentence(self) -> str:
        """Say so."""
        if not self.is_affected:
            return f"No arrows lead from what is set to {self.outcome}."
        if self.variables is None:
            return f"For {self.outcome}, no set of variables meets the back-door criterion."
        if not self.variables:
            return f"For {self.outcome}, seeing equals doing: no back-door path is open."
        return f"To get the effect on {self.outcome} from observations, adjust for {', '.join(self.variables)}."


def adjustment(model: NetworkModel, treatments: Collection[int], outcome: int, given: Collection[int]) -> Adjustment:
    """Return the adjustment for an outcome. It never names a variable that was hidden in the training data."""
    columns = {variable.name for variable in model.training.schema.variables} if model.training else set()
    hidden = [variable for variable, name in enumerate(model.names) if columns and name not in columns]
    found = adjustment_set(model.graph, treatments, outcome, given, hidden)
    is_affected = outcome in descendants(model.graph, treatments)
    return Adjustment(model.names[outcome], is_affected, None if found is None else model.named(found))


def cautions(model: NetworkModel, do: Intervention) -> list[str]:
    """Return a warning if the arrows, which an intervention takes as causes, were learned from data."""
    if not do or not model.training or not model.training.searched:
        return []
    doubtful = [" -> ".join(model.named(edge)) for edge in sorted(reversible_edges(model.graph)) if do.keys() & edge]
    reversible = f" The data cannot tell the direction of {listed(doubtful, 4)}." if doubtful else ""
    return [f"This takes learned arrows for causes, and assumes that no common cause is left out.{reversible}"]
