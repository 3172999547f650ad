"""The marginals that a report shows: exact if the network allows it, and else sampled."""

from collections.abc import Sequence
from typing import NamedTuple

from latentia.network.inference.evidence import Evidence
from latentia.network.inference.exact import NO_EVIDENCE, ExactInference, Marginals, TooLarge
from latentia.network.inference.methods import estimate
from latentia.network.inference.sampling import Estimate, SamplingSettings
from latentia.network.report.links import Link, strongest_links


class Beliefs(NamedTuple):
    """All marginals without the evidence, and with it."""

    evidence: Evidence
    before: Marginals
    after: Marginals
    log_evidence: float | None  # if it is exact
    method: str
    warnings: Sequence[str]
    links: Sequence[Link]  # if there is no evidence to tell of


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


def beliefs_of(exact: ExactInference, evidence: Evidence, settings: SamplingSettings, method: str = "exact") -> Beliefs:
    """Return the marginals before and after the evidence."""
    log_evidence, after, found = with_evidence = _marginals(exact, evidence, settings, method)
    _, before, earlier = _marginals(exact, NO_EVIDENCE, settings, "exact") if evidence.variables else with_evidence
    ways = [
        f"estimated by {run.method} ({run.n_samples:,} samples; largest standard error {run.largest_error:.2g})"
        if run
        else "exact, from a junction tree"
        for run in (earlier, found)
    ]
    both = f"The marginals are {ways[0]} before the evidence, and {ways[1]} after it."
    cautions = dict.fromkeys(warning for run in (earlier, found) if run for warning in run.warnings)
    described = f"The marginals are {ways[0]}." if ways[0] == ways[1] else both
    links = [] if evidence.variables else strongest_links(exact)
    return Beliefs(evidence, before, after, log_evidence, method=described, warnings=list(cautions), links=links)
