"""The answers to a query and to a request for an explanation. Unless they are written, pandas is not loaded."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.progress import Watcher
from latentia.network.answers.graph import first_lines
from latentia.network.formats.notation import weight_sentence
from latentia.network.graph.adjustment import descendants
from latentia.network.inference.evidence import Evidence, Intervention
from latentia.network.inference.exact import ExactInference, Marginals
from latentia.network.inference.methods import estimate
from latentia.network.inference.sampling import SamplingSettings
from latentia.network.intervention import Adjustment, adjustment, as_seen, cautions, phrases
from latentia.report.result import Finding, NamedTable, Page, Result
from latentia.wording import abridged, shorten

if TYPE_CHECKING:
    import pandas as pd

Row = tuple[Any, ...]  # labels, a probability, and perhaps its standard error

_MOST_OUTCOMES = 10  # that get an adjustment set unasked


def _number(value: float) -> str:
    return f"{value:.1e}" if 0 < value < 0.00005 else f"{value:.4f}"


def _lines(rows: list[Row], n_labels: int) -> list[str]:
    labels = list(zip(*(abridged([row[at] for row in rows], 40) for at in range(n_labels)), strict=True))
    widths = [max(map(len, column)) for column in zip(*labels, strict=True)]
    return [
        "  ".join([*map(str.ljust, cells, widths), " ± ".join(map(_number, row[n_labels:]))])
        for cells, row in zip(labels, rows, strict=True)
    ]


def _table(rows: list[Row], columns: list[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


class QueryResult(Result):
    """The marginals of the variables that were asked about, or of all, and perhaps their joint distribution."""

    def __init__(
        self,
        exact: ExactInference,
        evidence: Evidence,
        do: Intervention,
        asked: list[int] | None,
        joint: bool,
        settings: SamplingSettings,
        command: str,
    ) -> None:
        self._exact = exact
        self._model = exact.model
        self._evidence = evidence
        self._do = do
        self._asked = asked
        self._joint = joint
        self._settings = settings
        self._command = command
        self._json: dict[str, Any] = {}
        self._joint_tables: Sequence[FloatArray] = ()  # the probabilities, and any standard errors
        self._closing: list[str] = []
        self._warnings = cautions(exact.model, do)

    def compute(self, method: str, watch: Watcher) -> "QueryResult":
        """Work the answer out, and return it."""
        cut = self._exact.doing(self._do)
        if method == "exact":
            self._compute_exactly(cut)
        else:
            self._estimate(cut, method, watch)
        if self._do:
            adjustments = self._adjustments()
            self._json |= {
                "do": {self._model.names[at]: self._model.states[at][state] for at, state in self._do.items()},
                "seeing": self._seeing(method, watch),
                "adjustment_sets": {found.outcome: found.variables for found in adjustments},
            }
            self._closing += [found.sentence() for found in adjustments]
        return self

    def _seeing(self, method: str, watch: Watcher) -> Marginals | None:
        """Return the marginals if the same states are only observed. What can be done cannot always be seen."""
        seen = as_seen(self._do, self._evidence)
        try:
            if method == "exact":
                return self._exact.marginals(seen, self._asked)[1]
            found = estimate(self._model, seen, self._asked, method, self._settings, watch=watch)
        except InputError as error:
            self._closing.append(f"There is no answer for seeing the same. {error}")
            return None
        self._warnings += [f"For seeing: {warning}" for warning in found.warnings]
        return found.marginals

    def _adjustments(self) -> list[Adjustment]:
        known = self._evidence.variables
        outcomes = self._asked or sorted(descendants(self._model.graph, self._do))
        outcomes = [variable for variable in outcomes if variable not in self._do and variable not in known]
        if not self._asked and len(outcomes) > _MOST_OUTCOMES:
            self._closing.append("Name a variable to get the set that its effect must be adjusted for.")
            return []
        return [adjustment(self._model, self._do, outcome, known) for outcome in outcomes]

    def _compute_exactly(self, cut: ExactInference) -> None:
        log_evidence, marginals = cut.marginals(self._evidence, self._asked)
        self._json = {"marginals": marginals, "log_evidence": log_evidence, "method": "exact"}
        if self._joint:
            self._joint_tables = [cut.joint(self._evidence, self._asked or [])[1]]
        if self._evidence.variables or not self._model.directed:
            self._closing = [weight_sentence(self._model, log_evidence)]

    def _estimate(self, cut: ExactInference, method: str, watch: Watcher) -> None:
        found = estimate(cut.model, self._evidence, self._asked, method, self._settings, self._joint, watch)
        self._warnings += found.warnings
        keys = "marginals", "standard_errors", "r_hat", "n_samples", "converged", "warnings"
        self._json = {key: getattr(found, key) for key in keys} | {"method": method}
        self._joint_tables = found.joint or ()
        r_hat = f", and R-hat {max(found.r_hat.values()):.3f}" if found.r_hat else ""
        self._closing = [
            f"{found.method}: {found.n_samples:,} samples.",
            f"The largest standard error (±) is {found.largest_error:.2g}{r_hat}.",
        ]

    @property
    def _numbers(self) -> list[str]:
        return ["probability", "standard_error"] if "standard_errors" in self._json else ["probability"]

    def _marginal_rows(self) -> list[Row]:
        tables = [self._json[key] for key in ("marginals", "standard_errors") if key in self._json]
        states = ((name, state) for name, marginal in tables[0].items() for state in marginal)
        return [(name, state, *(table[name][state] for table in tables)) for name, state in states]

    def _joint_rows(self) -> list[Row]:
        labels = itertools.product(*(self._model.states[variable] for variable in self._asked or ()))
        values = zip(*(table.ravel().tolist() for table in self._joint_tables), strict=True)
        return [(*label, *numbers) for label, numbers in zip(labels, values, strict=False)]

    def _marginal_lines(self) -> list[str]:
        known = () if self._asked else set(self._model.named([*self._evidence.hard, *self._do]))
        rows = [row for row in self._marginal_rows() if row[0] not in known]
        seeing = self._json.get("seeing")
        seen = [(f"{_number(seeing[row[0]][row[1]]):7}",) if seeing else () for row in rows]
        names = ["" if at and row[0] == rows[at - 1][0] else row[0] for at, row in enumerate(rows)]
        rows = [(name, row[1], *beside, *row[2:]) for name, beside, row in zip(names, seen, rows, strict=True)]
        if not seeing:
            return _lines(rows, 2)
        heading, *lines = _lines([("", "", "seeing"), *rows], 3)
        return [f"{heading}doing", *lines]

    def findings(self) -> Iterator[Finding]:
        parts = {"Doing": phrases(self._model, self._do), "Given": self._evidence.phrases(self._model)}
        if said := [f"{verb} {shorten(', '.join(states), 500)}" for verb, states in parts.items() if states]:
            yield f"{'. '.join(said)}:"
        if self._joint:
            names = self._model.named(self._asked or ())
            rows = [(*map("=".join, zip(names, row, strict=False)), *row[len(names) :]) for row in self._joint_rows()]
            yield from first_lines(_lines(rows, len(names)))
        else:
            yield from first_lines(self._marginal_lines())
        yield from self._closing

    def warnings(self) -> Sequence[str]:
        return self._warnings

    def as_json(self) -> dict[str, Any]:
        if not self._joint:
            return self._json
        n = len(self._asked or ())
        rows = [{"states": row[:n], **dict(zip(self._numbers, row[n:], strict=False))} for row in self._joint_rows()]
        return self._json | {"joint": rows}

    def tables(self) -> Iterator[NamedTable]:
        rows = self._marginal_rows()
        marginals = _table(rows, ["variable", "state", *self._numbers])
        if seeing := self._json.get("seeing"):
            marginals["seeing"] = [seeing[name][state] for name, state, *_ in rows]
        yield "marginals.csv", marginals
        if self._joint:
            yield "joint.csv", _table(self._joint_rows(), [*self._model.named(self._asked or ()), *self._numbers])

    def page(self) -> Page:
        from latentia.network.report import network_page
        from latentia.network.report.beliefs import beliefs_of

        beliefs = beliefs_of(self._exact, self._evidence, self._settings, self._json["method"], self._do)
        return network_page(self._model, beliefs, command=self._command, asked=self._asked or ())


class Explanation(Result):
    """The most probable joint state of the variables that were asked about, or of all that are not observed."""

    def __init__(self, exact: ExactInference, evidence: Evidence, do: Intervention, asked: list[int] | None) -> None:
        self._warnings = cautions(exact.model, do)
        exact = exact.doing(do)
        log_weight, self._states = exact.most_probable(evidence, asked)
        self._log_evidence = exact.log_evidence(evidence)
        self._log_probability = min(log_weight - self._log_evidence, 0.0)
        self._has_evidence = bool(evidence.variables)

    def findings(self) -> Iterator[Finding]:
        yield from first_lines([f"{name} = {state}" for name, state in self._states.items()])
        given = " given the evidence" if self._has_evidence else ""
        yield f"Together these have the probability {math.exp(self._log_probability):.6g}{given}."

    def warnings(self) -> Sequence[str]:
        return self._warnings

    def as_json(self) -> dict[str, Any]:
        return {
            "explanation": self._states,
            "log_probability": self._log_probability,
            "log_evidence": self._log_evidence,
        }

    def tables(self) -> Iterator[NamedTable]:
        yield "explanation.csv", _table(list(self._states.items()), ["variable", "state"])
