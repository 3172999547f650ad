"""What both kinds of network can do with their tables. Numba and pandas are imported only when a method needs them."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, one_of, warn_caller
from latentia.io.source import PathLike
from latentia.network.inference.evidence import Evidence, Given, read_evidence
from latentia.network.intervention import cautions, read_intervention
from latentia.network.model import Names
from latentia.network.structural import Structure

if TYPE_CHECKING:
    import pandas as pd

    from latentia.core.random import Seed
    from latentia.network.inference.cases import CaseAnswers, Cases
    from latentia.network.inference.exact import ExactInference, Marginals
    from latentia.network.inference.sampling import Estimate, SamplingSettings
    from latentia.report.notebook import Figures
    from latentia.report.result import Page

_METHODS = "exact", "gibbs", "weighting", "forward"


class SamplingOptions(TypedDict, total=False):
    """How to sample. `Network.estimate` explains them."""

    n_samples: int | None
    tol: float
    n_chains: int
    start: Given
    blocks: bool
    random_state: "Seed"
    n_jobs: int | None


def _settings(options: Mapping[str, Any]) -> "SamplingSettings":
    from latentia.core.random import resolve_seed
    from latentia.core.threads import resolve_threads
    from latentia.network.inference.sampling import SamplingSettings

    keywords = {
        one_of(name, "An option for sampling", tuple(SamplingOptions.__annotations__)): options[name]
        for name in options
    }
    seed = resolve_seed(keywords.pop("random_state", None))
    threads = resolve_threads(keywords.pop("n_jobs", -1))
    return SamplingSettings(**keywords, seed=seed, threads=threads)


def _index(data: "Cases") -> "pd.Index | None":
    """Return a DataFrame's index; that of a string or a list is a method."""
    return data.index if hasattr(data, "columns") and hasattr(data, "index") else None


class Network(Structure):
    """A distribution over named states.

    `given` is {variable: state}. A list or a dict of numbers in place of a state is a likelihood for each state.
    `do` is {variable: state} too, for variables of a Bayesian network that are set by force.
    """

    max_memory = 4.0
    """The most gigabytes that exact inference may take. A larger job is refused before it starts."""

    def _exact(self) -> "ExactInference":
        if self._engine is None or self._engine.max_memory != self.max_memory:
            from latentia.network.inference.exact import ExactInference

            self._engine = ExactInference(self._model, self.max_memory)
        return self._engine

    def _evidence(self, given: Given) -> Evidence:
        self._exact()  # a lack of tables is the first thing to say
        return read_evidence(self._model, given)

    def _intervention(self, do: Given, given: Given) -> dict[int, int]:
        forced = read_intervention(self._model, do, self._evidence(given))
        warn_caller(cautions(self._model, forced))
        return forced

    def _doing(self, do: Given, given: Given) -> Self:
        """Return the cut network, which shares its tables with this one."""
        exact = self._exact().doing(self._intervention(do, given))
        cut = self._of(exact.model)
        cut.max_memory = self.max_memory
        cut._engine = exact
        return cut

    def _asked(self, variables: Names) -> list[int] | None:
        if isinstance(variables, Mapping):
            raise InputError("The variables are a name or a list of names. Pass evidence as `given`.")
        if variables is None:
            return None
        if not (asked := self._model.variables(variables)):
            raise InputError("Name at least one variable.")
        return asked

    def marginals(
        self,
        given: Given = None,
        variables: Names = None,
        method: str = "exact",
        *,
        do: Given = None,
        **options: Unpack[SamplingOptions],
    ) -> "Marginals":
        """Return {variable: {state: probability}} for all variables, or some. `options` are those of `estimate`."""
        if do is not None:
            return self._doing(do, given).marginals(given, variables, method, **options)
        if method != "exact":
            return self.estimate(given, variables, one_of(method, "method", _METHODS), **options).marginals
        if options:
            _settings(options)
        return self._exact().marginals(read_evidence(self._model, given), self._asked(variables))[1]

    def query(
        self,
        variables: Names,
        given: Given = None,
        method: str = "exact",
        *,
        do: Given = None,
        **options: Unpack[SamplingOptions],
    ) -> "pd.Series":
        """Return the distribution of a variable, or the joint one of several, as a Series by state.

        With a sampler as the `method`, its `attrs` have "standard_errors", "r_hat", "n_samples" and "converged".
        """
        import pandas as pd

        if do is not None:
            return self._doing(do, given).query(variables, given, method, **options)
        model = self._model
        asked = self._asked(() if variables is None else variables) or []
        facts = {}
        names = model.named(asked)
        evidence = self._evidence(given)
        levels = [model.states[variable] for variable in asked]
        if one_of(method, "method", _METHODS) == "exact" and len(asked) > 1:
            values = self._exact().joint(evidence, asked)[1].ravel()
        elif method == "exact":
            values = np.array([*self.marginals(given, names, **options)[names[0]].values()])
        else:
            found = self._estimate(asked, evidence, method, len(asked) > 1, options)
            single = found.marginals[names[0]], found.standard_errors[names[0]]
            values, errors = map(np.ravel, found.joint or [[*by_state.values()] for by_state in single])
            r_hat = max(found.r_hat.values(), default=None)
            facts = {"r_hat": r_hat, "n_samples": found.n_samples, "converged": found.converged}
        index = pd.MultiIndex.from_product(levels, names=names) if names[1:] else pd.Index(levels[0], name=names[0])
        series = pd.Series(values, index, name="probability")
        if facts:
            series.attrs = facts | {"standard_errors": dict(zip(index, errors.tolist(), strict=True))}
        return series

    def _estimate(
        self, asked: list[int] | None, evidence: Evidence, method: str, joint: bool, options: SamplingOptions
    ) -> "Estimate":
        from latentia.network.inference.methods import estimate

        found = estimate(self._model, evidence, asked, method, _settings(options), joint)
        warn_caller(found.warnings)
        return found

    def estimate(
        self,
        given: Given = None,
        variables: Names = None,
        method: str = "gibbs",
        *,
        do: Given = None,
        **options: Unpack[SamplingOptions],
    ) -> "Estimate":
        """Return sampled marginals with their standard errors and R-hat, by "gibbs", "weighting" or "forward".

        It runs until the standard errors are under `tol` (0.005), or for `n_samples`. Other options are `random_state`
        and `n_jobs`, and for Gibbs `n_chains` (4), a `start` as {variable: state}, and `blocks` (True).
        """
        if do is not None:
            return self._doing(do, given).estimate(given, variables, method, **options)
        return self._estimate(self._asked(variables), self._evidence(given), method, False, options)

    def most_probable(self, given: Given = None, variables: Names = None, *, do: Given = None) -> dict[str, str]:
        """Return the most probable joint state of all unobserved variables; or of some, with the others summed out."""
        exact = self._exact().doing(self._intervention(do, given))
        return exact.most_probable(self._evidence(given), self._asked(variables))[1]

    def log_evidence(self, given: Given = None) -> float:
        """Return log P(evidence); in a Markov network, the log of the partition function with the evidence fixed."""
        return self._exact().log_evidence(self._evidence(given))

    def probability(self, event: Given, given: Given = None, *, do: Given = None) -> float:
        """Return the probability of some states, which may be 0."""
        exact = self._exact().doing(self._intervention(do, given))
        both = self._evidence(event)
        known = self._evidence(given)
        if set(both.variables) & set(known.variables):
            raise InputError("A variable cannot be both in the event and given.")
        if (whole := exact.log_evidence(known)) == -math.inf:
            raise known.impossible(self._model)
        return math.exp(exact.log_evidence(Evidence(both.hard | known.hard, both.soft | known.soft)) - whole)

    def sample(
        self, n_samples: int = 1, given: Given = None, method: str = "exact", *, do: Given = None, **options: Any
    ) -> "pd.DataFrame":
        """Return independent draws of all variables, or with `method="gibbs"` every tenth state of the chains."""
        from latentia.network.inference.cases import as_frame
        from latentia.network.inference.methods import draw_rows

        exact = self._exact().doing(self._intervention(do, given))
        codes, warnings = draw_rows(exact, self._evidence(given), n_samples, method, _settings(options))
        warn_caller(warnings)
        return as_frame(self._model, codes)

    def _answers(self, data: "Cases", variables: Names, n_jobs: int | None, posteriors: bool = True) -> "CaseAnswers":
        from latentia.core.threads import resolve_threads
        from latentia.data.dataset import as_dataset, sheet_of
        from latentia.network.inference.cases import answer_cases, read_cases

        exact = self._exact()
        asked = self._asked(variables)
        sheet = sheet_of(as_dataset(data))
        codes = read_cases(self._model, sheet)
        warn_caller(sheet.warnings)
        codes[:, asked or []] = -1
        asked = asked or np.flatnonzero((codes < 0).any(axis=0) & posteriors).tolist()
        if posteriors and not asked:
            raise InputError("The data has every variable in every row. Name the variables to predict.")
        answers = answer_cases(exact, codes, asked, resolve_threads(n_jobs))
        if posteriors and (impossible := answers.log_probabilities == -np.inf).any():
            raise InputError(
                f"The evidence is impossible in {impossible.sum():,} of the rows, first at position "
                f"{impossible.argmax():,}. `score_samples` gives -inf for each of them."
            )
        return answers

    def predict_proba(self, data: "Cases", variables: Names = None, n_jobs: int | None = -1) -> "pd.DataFrame":
        """Return each row's marginals, in columns (variable, state).

        They are those of the variables that the data lacks or has gaps in, or of these, whose cells are not used.
        """
        import pandas as pd

        model = self._model
        found = self._answers(data, variables, n_jobs).posteriors
        columns = pd.MultiIndex.from_tuples(
            [(model.names[variable], state) for variable in found for state in model.states[variable]]
        )
        frame = pd.DataFrame(np.hstack([*found.values()]), _index(data), columns)
        return frame.rename_axis(columns=["variable", "state"])

    def predict(self, data: "Cases", variables: Names = None, n_jobs: int | None = -1) -> "pd.DataFrame":
        """Return, for each row, the most probable state of each variable of `predict_proba` by itself."""
        import pandas as pd

        model = self._model
        found = self._answers(data, variables, n_jobs).posteriors
        best = {
            model.names[variable]: np.array(model.states[variable], object)[found[variable].argmax(axis=1)]
            for variable in found
        }
        return pd.DataFrame(best, _index(data))

    def score_samples(self, data: "Cases", n_jobs: int | None = -1) -> FloatArray:
        """Return the log-probability of each row's known cells."""
        return self._answers(data, None, n_jobs, posteriors=False).log_probabilities

    def score(self, data: "Cases") -> float:
        """Return the mean log-probability of a row."""
        return float(self.score_samples(data).mean())

    def report(
        self,
        path: PathLike,
        data: "Cases | None" = None,
        *,
        given: Given = None,
        do: Given = None,
        figures: str | None = None,
    ) -> None:
        """Write a page with the graph, each variable's marginal before and after the evidence, and the fit to data."""
        from latentia.report.page import write_page

        write_page(self._page(data, given=given, do=do), Path(path), figures)

    def figures(self, data: "Cases | None" = None, **options: Any) -> "Figures":
        """Return the report's charts by name, as Matplotlib figures. `data` and `options` are those of `report`."""
        from latentia.report.notebook import Figures

        return Figures(self._page(data, **options))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        from latentia.network.answers.graph import outline
        from latentia.report.text import for_notebook

        return for_notebook(repr(self), outline(self._model))

    def _page(self, data: "Cases | None", *, given: Given = None, do: Given = None) -> "Page":
        from latentia.network.report import network_page
        from latentia.network.report.beliefs import beliefs_of

        beliefs = None
        if self._model.has_tables or given or do:
            forced = self._intervention(do, given)
            beliefs = beliefs_of(self._exact(), self._evidence(given), _settings({"random_state": 0}), do=forced)
        scores = None if data is None else self.score_samples(data)
        return network_page(self._model, beliefs, scores)
