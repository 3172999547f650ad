"""The marginals that a report shows: exact if the network allows it, and else sampled."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from latentia.core.errors import InputError
from latentia.network.inference.evidence import Evidence, Intervention
from latentia.network.inference.exact import NO_EVIDENCE, ExactInference, Marginals, TooLarge
from latentia.network.inference.methods import estimate
from latentia.network.inference.sampling import Estimate, SamplingSettings
from latentia.network.intervention import as_seen, cautions
from latentia.network.report.links import Link, strongest_links
from latentia.network.report.live import tree_data


class Beliefs(NamedTuple):
    """All marginals without the evidence and the intervention, and with them."""

    evidence: Evidence
    do: Intervention
    before: Marginals
    after: Marginals
    seen: Marginals | None  # if what is set had only been observed, where that can happen and is exact
    log_evidence: float | None  # if it is exact
    method: str
    warnings: Sequence[str]
    links: Sequence[Link]  # if there is no evidence to tell of
    tree: dict[str, Any] | None  # for the page to answer clicks with, if it is small enough

    def kind_of(self, variable: int) -> str:
        """Say whether a variable is "set", "observed" or "free"."""
        if variable in self.do:
            return "set"
        return "observed" if variable in self.evidence.hard or variable in self.evidence.soft else "free"

    @property
    def are_changed(self) -> bool:
        """Whether anything is observed or set."""
        return bool(self.do or self.evidence.variables)


def _marginals(
    exact: ExactInference, evidence: Evidence, settings: SamplingSettings, method: str
) -> tuple[float | None, Marginals, Estimate | None]:
    if method == "exact":
        try:
            return *exact.marginals(evidence), None
        except TooLarge:
            method = "gibbs" if evidence.variables or exact.unnormalised else "forward"
    found = estimate(exact.model, evidence, None, method, settings)
    return None, found.marginals, found


def _seen(exact: ExactInference, evidence: Evidence) -> Marginals | None:
    try:
        return exact.marginals(evidence)[1]
    except InputError:
        return None


def beliefs_of(
    exact: ExactInference,
    evidence: Evidence,
    settings: SamplingSettings,
    method: str = "exact",
    do: Intervention | None = None,
) -> Beliefs:
    """Return the marginals before and after the evidence and the intervention."""
    do = do or {}
    are_changed = bool(do or evidence.variables)
    log_evidence, after, found = with_evidence = _marginals(exact.doing(do), evidence, settings, method)
    _, before, earlier = _marginals(exact, NO_EVIDENCE, settings, "exact") if are_changed else with_evidence
    ways = [
        f"estimated by {run.method} ({run.n_samples:,} samples; largest standard error {run.largest_error:.2g})"
        if run
        else "exact, from a junction tree"
        for run in (earlier, found)
    ]
    both = f"The marginals are {ways[0]} before the evidence, and {ways[1]} after it."
    warnings = dict.fromkeys(warning for run in (earlier, found) if run for warning in run.warnings)
    described = f"The marginals are {ways[0]}." if ways[0] == ways[1] else both
    return Beliefs(
        evidence=evidence,
        do=do,
        before=before,
        after=after,
        seen=_seen(exact, as_seen(do, evidence)) if do else None,
        log_evidence=log_evidence,
        method=described,
        warnings=[*cautions(exact.model, do), *warnings],
        links=[] if are_changed else strongest_links(exact),
        tree=tree_data(exact.model),
    )
