"""What `network fit`, `network sample` and `apply` do with a network and a table."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.cli.files import check_figures, one_input, open_output, read_sheet
from latentia.cli.network import Fitting, Known
from latentia.cli.network_graph import as_json, outline
from latentia.cli.network_input import evidence_of, files_of, open_network
from latentia.cli.network_query import beliefs_for, settings_of
from latentia.cli.options import COMMAND_LINE, REPORT, Common, Input, Types
from latentia.cli.terminal import Terminal
from latentia.core.errors import InputError
from latentia.io.archive import MODEL_FILE
from latentia.io.tidy import beside, write_csv
from latentia.network.cases import Answers, answer_cases, as_frame, read_cases
from latentia.network.exact import Exact
from latentia.network.formats import write_network
from latentia.network.methods import draw_rows
from latentia.network.model import Model
from latentia.network.storage import save_network
from latentia.wording import counted, listed

_EDGES, _TABLES, _BIF = _FILES = "edges.csv", "tables.csv", "network.bif"
_APPLIED, _SAMPLE = "applied_cases.csv", "sample.csv"


def _hidden(texts: tuple[str, ...]) -> dict[str, int]:
    pairs = [part.rpartition("=") for text in texts for part in text.split(",")]
    if not all(name and size.strip().isdecimal() and len(size) < 10 for name, _, size in pairs):
        raise InputError(f"--hidden takes a variable and its number of states, as H=2, not {listed(texts)}.")
    return {name.strip(): int(size) for name, _, size in pairs}


def _tidy_tables(model: Model) -> pd.DataFrame:
    rows = []
    for (*parents, child), table in model.factors():
        for number, row in enumerate(table.reshape(-1, table.shape[-1]).tolist()):
            given = model.row_name(parents, number) if parents else ""
            rows += [(model.names[child], given, *cell) for cell in zip(model.states[child], row, strict=True)]
    return pd.DataFrame(rows, columns=["variable", "given", "state", "probability"])


def _save(model: Model, folder: Path, figures: str | None, common: Common) -> None:
    from latentia.network.report import write_report

    save_network(model, folder / MODEL_FILE)
    write_network(model, folder / _BIF)
    write_csv(folder / _EDGES, pd.DataFrame(map(model.named, model.graph.edges), columns=["parent", "child"]))
    write_csv(folder / _TABLES, _tidy_tables(model))
    command = shlex.join(COMMAND_LINE.get())
    write_report(model, beliefs_for(model, Known(), common), folder / REPORT, figures, command=command)


def fit(path: Path, flags: Fitting, common: Common, reading: Input, types: Types) -> None:
    """Run `network fit`."""
    from latentia.network.learning.fitting import Learning, learn

    check_figures(flags.figures, common)
    settings, inputs = settings_of(common), [path, *files_of(flags.graph)]
    search = flags.structure, flags.score, flags.require, flags.forbid, flags.max_parents
    running = flags.starts, flags.iterations, settings.seed, settings.threads
    learning = Learning(*search, flags.prior, flags.smoothing, _hidden(flags.hidden), flags.weights, *running)
    with Terminal(common).speaking() as terminal, open_output(common.output, [*_FILES, REPORT], inputs):
        graph = None if flags.graph is None else open_network(flags.graph, None, terminal)
        model = learn(read_sheet(path, reading, types), graph, learning, terminal.watch)
        assert model.training
        model.training = training = model.training._replace(command=shlex.join(COMMAND_LINE.get()))
        if common.output:
            _save(model, common.output, flags.figures, common)
        terminal.summary(f"{counted(training.n_rows, 'row')}.", *training.notes, "", *outline(model), "")
        terminal.summary(training.method, f"Log-likelihood {training.log_likelihood:,.4f}, BIC {training.bic:,.4f}.")
        terminal.cautions(training.warnings)
        terminal.conclude(common.output)
        found = {name: getattr(training, name) for name in ("n_rows", "log_likelihood", "bic", "notes", "warnings")}
        terminal.result(as_json(model) | found | {"n_parameters": model.n_parameters})


def sample(source: str, n_rows: int, method: str, encoding: str | None, known: Known, common: Common) -> None:
    """Run `network sample`."""
    with Terminal(common).speaking() as terminal, open_output(common.output, [_SAMPLE], files_of(source)):
        model = open_network(source, encoding, terminal)
        exact, evidence = Exact(model, known.max_memory, once=True), evidence_of(model, known)
        codes, cautions = draw_rows(exact, evidence, n_rows, method, settings_of(common))
        terminal.cautions(cautions)
        terminal.table(as_frame(model, codes).astype(object), _SAMPLE)


def _answer_table(model: Model, answers: Answers) -> pd.DataFrame:
    """An impossible row's answers are empty."""
    columns = [pd.Series(answers.log_probabilities, name="log_probability")]
    for variable, shares in answers.posteriors.items():
        name, states = model.names[variable], model.states[variable]
        columns.append(pd.Series(np.array(states, object)[shares.argmax(axis=1)], name=f"{name}_predicted"))
        columns += [pd.Series(own, name=f"P({name}={state})") for state, own in zip(states, shares.T, strict=True)]
    return pd.concat(columns, axis=1).where(columns[0] > -np.inf, axis=0)


def _answer_json(model: Model, answers: Answers) -> dict[str, Any]:
    logs = [None if value == -np.inf else value for value in answers.log_probabilities.tolist()]
    rows = {variable: shares.tolist() for variable, shares in answers.posteriors.items()}
    marginals = [
        None
        if log is None
        else {model.names[own]: dict(zip(model.states[own], rows[own][at], strict=True)) for own in rows}
        for at, log in enumerate(logs)
    ]
    return {"n_rows": len(logs), "log_probabilities": logs, "marginals": marginals}


def apply(model: Model, inputs: list[Path], common: Common, reading: Input, types: Types) -> None:
    """Take each row as evidence, and give the marginals of the variables that the table lacks or has gaps in."""
    with Terminal(common).speaking() as terminal, open_output(common.output, [_APPLIED], inputs):
        exact, sheet = Exact(model), read_sheet(one_input(inputs), reading, types)
        codes = read_cases(model, sheet)
        asked = np.flatnonzero((codes < 0).any(axis=0)).tolist()
        answers = answer_cases(exact, codes, asked, settings_of(common).threads)
        possible = answers.log_probabilities > -np.inf
        if not possible.any():
            raise InputError(f"{sheet.table.source}: the evidence is impossible in every row.")
        if common.output:
            theirs = sheet.table.cells.reset_index(drop=True)
            write_csv(common.output / _APPLIED, beside(theirs, _answer_table(model, answers)))
        if len(rows := np.flatnonzero(~possible) + 1):
            shown = ", ".join(map(str, rows[:8])) + ", …" * (len(rows) > 8)
            sheet.warnings.append(f"The evidence is impossible in {counted(len(rows), 'row')} ({shown}), left empty.")
        total = float(answers.log_probabilities[possible].sum())
        terminal.summary(f"{counted(len(codes), 'row')}, with the log-likelihood {total:,.4f}.", *sheet.notes)
        nothing = "Every variable is known in every row. To predict one from the others, leave it out with --ignore."
        terminal.summary(f"Inferred: {listed(model.named(asked), 20)}." if asked else nothing)
        terminal.cautions(sheet.warnings)
        terminal.conclude_table(common.output, _APPLIED)
        if common.json:
            terminal.result(
                _answer_json(model, answers) | {"log_likelihood": total, "notes": sheet.notes + sheet.warnings}
            )
