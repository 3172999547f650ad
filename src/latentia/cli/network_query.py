"""What `network query` and `network explain` do. Unless they write files, they do not load pandas."""

import contextlib
import itertools
import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.cli.network import Known, Sampling
from latentia.cli.network_graph import some
from latentia.cli.network_input import asked_of, evidence_of, files_of, open_network, states_of
from latentia.cli.options import COMMAND_LINE, REPORT, Common
from latentia.cli.terminal import Terminal
from latentia.core.errors import InputError
from latentia.core.random import resolve_seed
from latentia.core.threads import resolve_threads
from latentia.network.evidence import Evidence
from latentia.network.exact import Exact, Marginals, TooLarge
from latentia.network.methods import estimate
from latentia.network.model import Model
from latentia.network.notation import weight_sentence
from latentia.network.sampling import Settings
from latentia.wording import shorten

if TYPE_CHECKING:
    from latentia.network.report.beliefs import Beliefs

_MARGINALS, _JOINT, _EXPLANATION = "marginals.csv", "joint.csv", "explanation.csv"


def settings_of(common: Common, flags: Sampling = Sampling(), start: Any = None) -> Settings:
    """Return what the flags say about sampling."""
    running = resolve_seed(common.seed), resolve_threads(common.threads)
    return Settings(flags.samples, flags.tolerance, flags.chains, start, not flags.no_blocks, *running)


def beliefs_for(model: Model, known: Known, common: Common) -> "Beliefs":
    """Return the marginals for a report."""
    from latentia.network.report.beliefs import beliefs_of

    return beliefs_of(Exact(model, known.max_memory, once=True), evidence_of(model, known), settings_of(common))


def _output(common: Common, names: list[str], source: str) -> contextlib.AbstractContextManager[None]:
    if common.output is None:
        return contextlib.nullcontext()
    from latentia.cli.files import open_output

    return open_output(common.output, names, files_of(source))


def _write(path: Path, columns: list[str], rows: list[tuple[Any, ...]]) -> None:
    import pandas as pd

    from latentia.io.tidy import write_csv

    write_csv(path, pd.DataFrame(rows, columns=columns))


def _number(value: float) -> str:
    return f"{value:.1e}" if 0 < value < 0.00005 else f"{value:.4f}"


def _lines(rows: list[tuple[Any, ...]], n_labels: int) -> list[str]:
    """Lay out rows of labels, a probability and perhaps its standard error."""
    labels = [[shorten(label, 40) for label in row[:n_labels]] for row in rows]
    widths = [max(map(len, column)) for column in zip(*labels, strict=True)]
    return [
        "  ".join([*map(str.ljust, own, widths), " ± ".join(map(_number, row[n_labels:]))])
        for own, row in zip(labels, rows, strict=True)
    ]


def _tidy(*tables: Marginals) -> list[tuple[Any, ...]]:
    return [(name, state, *(own[name][state] for own in tables)) for name in tables[0] for state in tables[0][name]]


class _Answer:
    """A query's result as JSON, as tidy rows, and in closing words."""

    def __init__(self, exact: Exact, evidence: Evidence, asked: list[int] | None, joint: bool) -> None:
        self.exact, self.model, self.evidence, self.asked, self.joint = exact, exact.model, evidence, asked, joint
        self.json: dict[str, Any] = {}
        self.tables: Sequence[Any] = ()  # the joint, and any standard errors
        self.closing: list[str] = []

    def compute(self) -> None:
        log_evidence, marginals = self.exact.marginals(self.evidence, self.asked)
        self.json = {"marginals": marginals, "log_evidence": log_evidence}
        self.tables = [self.exact.joint(self.evidence, self.asked or [])[1]] if self.joint else ()
        if self.evidence.variables or not self.model.directed:
            self.closing = [weight_sentence(self.model, log_evidence)]

    def sample(self, method: str, settings: Settings, terminal: Terminal) -> None:
        found = estimate(self.model, self.evidence, self.asked, method, settings, self.joint, terminal.watch)
        keys = "marginals", "standard_errors", "r_hat", "n_samples", "converged", "warnings"
        self.json, self.tables = {key: getattr(found, key) for key in keys}, found.joint or ()
        r_hat = f", and R-hat {max(found.r_hat.values()):.3f}" if found.r_hat else ""
        self.closing = [
            f"{found.method}: {found.n_samples:,} samples.",
            f"The largest standard error (±) is {found.largest_error:.2g}{r_hat}.",
        ]
        terminal.cautions(found.warnings)

    def marginal_rows(self) -> list[tuple[Any, ...]]:
        return _tidy(*(self.json[key] for key in ("marginals", "standard_errors") if key in self.json))

    def joint_rows(self) -> list[tuple[Any, ...]]:
        labels = itertools.product(*(self.model.states[variable] for variable in self.asked or ()))
        values = zip(*(table.ravel().tolist() for table in self.tables), strict=True)
        return [(*label, *own) for label, own in zip(labels, values, strict=False)]

    def summary(self) -> list[str]:
        given = self.evidence.phrases(self.model)
        heading = [f"Given {shorten(', '.join(given), 500)}:"] * bool(given)
        if self.joint:
            names = self.model.named(self.asked or ())
            rows = [(*map("=".join, zip(names, row, strict=False)), *row[len(names) :]) for row in self.joint_rows()]
            return [*heading, *some(_lines(rows, len(names))), *self.closing]
        hidden = () if self.asked else set(self.model.named(self.evidence.hard))
        rows = [row for row in self.marginal_rows() if row[0] not in hidden]
        rows = [(row[0] * (not at or row[0] != rows[at - 1][0]), *row[1:]) for at, row in enumerate(rows)]
        return [*heading, *some(_lines(rows, 2)), *self.closing]

    def save(self, folder: Path, method: str, settings: Settings) -> None:
        from latentia.network.report import write_report
        from latentia.network.report.beliefs import beliefs_of

        numbers = ["probability", *["standard_error"] * (method != "exact")]
        beliefs = beliefs_of(self.exact, self.evidence, settings, method)
        _write(folder / _MARGINALS, ["variable", "state", *numbers], self.marginal_rows())
        if self.joint:
            _write(folder / _JOINT, [*self.model.named(self.asked or ()), *numbers], self.joint_rows())
        write_report(self.model, beliefs, folder / REPORT, command=shlex.join(COMMAND_LINE.get()))


def query(
    source: str,
    names: Sequence[str],
    method: str,
    joint: bool,
    encoding: str | None,
    known: Known,
    flags: Sampling,
    common: Common,
) -> None:
    """Run `network query`."""
    if method == "exact" and flags != Sampling():
        raise InputError("The flags for sampling need a sampler. Add --method gibbs.")
    with Terminal(common).speaking() as terminal, _output(common, [_MARGINALS, _JOINT, REPORT], source):
        model = open_network(source, encoding, terminal)
        evidence, asked = evidence_of(model, known), asked_of(model, names)
        if joint and not asked:
            raise InputError("--joint needs the variables, as: query FILE A B --joint.")
        settings = settings_of(common, flags, states_of(model, flags.start, "--start", {}))
        answer = _Answer(Exact(model, known.max_memory, once=True), evidence, asked, joint)
        answer.compute() if method == "exact" else answer.sample(method, settings, terminal)
        terminal.summary(*answer.summary())
        if common.output:
            answer.save(common.output, method, settings)
            terminal.summary("", f"Open the report: {common.output / REPORT}")
        if joint and common.json:
            keys, n = ("probability", "standard_error"), len(asked or ())
            rows = [{"states": row[:n], **dict(zip(keys, row[n:], strict=False))} for row in answer.joint_rows()]
            answer.json["joint"] = rows
        terminal.result(answer.json | {"method": method})


def explain(source: str, names: Sequence[str], encoding: str | None, known: Known, common: Common) -> None:
    """Run `network explain`."""
    with Terminal(common).speaking() as terminal, _output(common, [_EXPLANATION], source):
        model = open_network(source, encoding, terminal)
        evidence, exact = evidence_of(model, known), Exact(model, known.max_memory, once=True)
        try:
            log_weight, best = exact.most_probable(evidence, asked_of(model, names))
        except TooLarge as error:
            raise error.advising("Raise --max-memory, or get marginals from `network query --method gibbs`.") from None
        log_evidence = exact.log_evidence(evidence)
        log_probability = min(log_weight - log_evidence, 0.0)
        after = " given the evidence" * bool(evidence.variables)
        terminal.summary(*some([f"{name} = {state}" for name, state in best.items()]))
        terminal.summary(f"Together these have the probability {math.exp(log_probability):.6g}{after}.")
        if common.output:
            _write(common.output / _EXPLANATION, ["variable", "state"], list(best.items()))
            terminal.conclude_table(common.output, _EXPLANATION)
        terminal.result({"explanation": best, "log_probability": log_probability, "log_evidence": log_evidence})
