"""What `hmm fit`, `hmm decode` and `apply` do with a hidden Markov model: read, fit, save and say."""

import dataclasses
import shlex
from pathlib import Path
from typing import Any

import numpy as np

from latentia.cli import hmm
from latentia.cli.files import check_figures, one_input, open_output, reading_of, typing_of, warn_of_leftovers
from latentia.cli.options import COMMAND_LINE, REPORT, Common, Input, Types, parse_sizes
from latentia.cli.terminal import Terminal, aligned
from latentia.core.errors import InputError
from latentia.core.random import resolve_seed
from latentia.core.threads import resolve_threads
from latentia.core.workers import connected
from latentia.emissions.observed import item_table
from latentia.hmm import tables
from latentia.hmm.checks import check_states
from latentia.hmm.files import SYMBOL, Source, read_source
from latentia.hmm.fitting import Settings
from latentia.hmm.given import Given, find_file, names_for, number_symbols, read_folder
from latentia.hmm.model import Decoded, Model, as_given, from_given
from latentia.hmm.ordering import Roles
from latentia.hmm.sequences import Sequences, only_column
from latentia.hmm.storage import save_hmm
from latentia.hmm.training import read_lesson, train
from latentia.inference.comparison import by_bic
from latentia.inference.em import spreading
from latentia.io.archive import MODEL_FILE, model_path
from latentia.io.numbers import GAPS
from latentia.io.tidy import write_csv
from latentia.loading import load_kind
from latentia.report.fits import describe_fit, describe_search
from latentia.wording import counted, figure, percent, shorten

_FILES = "steps.csv", "runs.csv", "states.csv", "transitions.csv", "emissions.csv", "comparison.csv", "forecast.csv"
_STEPS, _RUNS, _STATES, _TRANSITIONS, _EMISSIONS, _COMPARISON, _FORECAST = _FILES
_APPLIED = "applied_states.csv"
_MOST_LISTED, _MOST_ACROSS, _MOST_RUNS = 50, 8, 12


def _names(flag: str | None) -> list[str] | None:
    return None if flag is None else [name.strip() for name in flag.split(",")]


def _is_folder_of_parameters(path: Path) -> bool:
    return path.is_dir() and (find_file(path, "prior", "start", "initial") is not None or not model_path(path).exists())


def _numbered(given: Given, source: Source, flags: hmm.Steps) -> Given:
    """Name a folder's symbols, and settle how the tokens number them."""
    meanings = names_for(_names(flags.symbols), len(given.arrays["probabilities"]), "symbols") or given.meanings
    sheet, reserved = source.sheet, [name for name in (flags.sequence, flags.time, flags.target) if name]
    texts = sheet.coded(only_column(source, SYMBOL, sheet.named(reserved, "--sequence"))).texts
    tokens = [text for text in texts if text.lower() not in GAPS or text in meanings]
    given, note = number_symbols(given._replace(meanings=meanings), tokens, flags.first_token, sheet.table.source)
    sheet.notes.extend(filter(None, [note]))
    return given


def _opening(sequences: Sequences) -> list[str]:
    offsets, labels = sequences.order.offsets, sequences.labels
    gaps = int((sequences.steps.data.blank() & (sequences.steps.guesses is None))[sequences.steps.rows].sum())
    more = [f"{gaps:,} missing"] * bool(gaps) + [f"{int((labels.codes >= 0).sum()):,} labelled" if labels else ""]
    size = f"{counted(int(offsets[-1]), 'step')} in {counted(len(offsets) - 1, 'sequence')}"
    return [", ".join(filter(None, [size, *more])) + ".", *sequences.source.sheet.notes, ""]


def _states(model: Model, shares: Any) -> list[str]:
    rows = [
        [shorten(name, 24), percent(share), "for ever" if stay == np.inf else figure(stay, 3), description]
        for name, share, stay, description in zip(
            model.names[:_MOST_LISTED], shares, model.stays, tables.descriptions(model), strict=False
        )
    ]
    more = [f"and {model.k - _MOST_LISTED:,} more"] * (model.k > _MOST_LISTED)
    return [*aligned([["state", "steps", "expected stay", "emits"], *rows]), *more, ""]


def _fit_summary(model: Model) -> list[str]:
    assert model.training is not None
    (chosen, search, trials, *_), names, lines = model.training, [shorten(name, 12) for name in model.names], []
    if trials:
        comparison = by_bic(trials, "state")
        lines += [*aligned(comparison.cells()), comparison.reason, ""]
    lines += _states(model, model.occupancy)
    if 1 < model.k <= _MOST_ACROSS:
        digits = 3 if model.stays.min() < 200 else 6
        rows = [
            [name, *(f"{p:.{digits}f}" for p in row), ""] for name, row in zip(names, model.transition, strict=True)
        ]
        lines += [*aligned([["from \\ to", *names, ""], *rows]), ""]
    return [*lines, describe_fit(chosen), *filter(None, [describe_search(search)])]


def _decode_summary(model: Model, decoded: Decoded) -> list[str]:
    runs, path, share = tables.run_table(model, decoded), decoded.path, tables.agreement(model, decoded)
    shown = ", ".join(f"{shorten(str(run.state), 20)} × {run.length:,}" for run in runs[:_MOST_RUNS].itertuples())
    return [
        *_opening(decoded.sequences),
        *_states(model, decoded.posterior.states.mean(axis=0)),
        f"Best path: {shown}{f' and {len(runs) - _MOST_RUNS:,} more runs' * (len(runs) > _MOST_RUNS)}.",
        f"Log-likelihood {decoded.posterior.log_likelihood:,.6f}; with the best path, {path.log_probability:,.6f}.",
        *([] if share is None else [f"The path agrees with the given states at {share:.2%} of the steps."]),
    ]


def _forecast(
    terminal: Terminal, model: Model, sequences: Sequences, flags: hmm.Steps, folder: Path | None
) -> dict[str, Any]:
    if not flags.forecast:
        return {}
    table = model.forecast(sequences, flags.forecast).reset_index()
    if folder:
        write_csv(folder / _FORECAST, table)
    shown = table.iloc[:10, [0, *range(model.k + 1, min(table.shape[1], model.k + 9))]]
    rows = [[*map(figure, row), ""] for row in shown.to_numpy(float)]
    terminal.summary("", *aligned([[*(shorten(name, 18) for name in shown.columns), ""], *rows]))
    return {"forecast": table.to_dict("list")}


def _write(model: Model, decoded: Decoded, folder: Path, figures: str | None) -> None:
    from latentia.hmm.report import write_report

    write_csv(folder / _STEPS, tables.step_table(model, decoded))
    write_csv(folder / _RUNS, tables.run_table(model, decoded))
    write_csv(folder / _STATES, tables.state_table(model))
    write_csv(folder / _TRANSITIONS, tables.transition_table(model))
    write_csv(folder / _EMISSIONS, item_table(model.items, "state", model.states.tolist()))
    if model.training and model.training.trials:
        write_csv(folder / _COMPARISON, tables.trial_table(model.training.trials))
    write_report(model, decoded, folder / REPORT, figures, plots=True)


def fit(path: Path, flags: hmm.Model, steps: hmm.Steps, common: Common, reading: Input, types: Types) -> None:
    """Run `hmm fit`."""
    check_figures(steps.figures, common)
    sizes, threads = (
        [check_states(k) for k in parse_sizes(flags.k)] if flags.k else None,
        resolve_threads(common.threads),
    )
    priors: Any = {"transition_prior": flags.transition_prior, "emission_prior": flags.emission_prior}
    settings = Settings(
        flags.covariance,
        flags.algorithm,
        flags.starts,
        flags.iterations,
        fixed=tuple(_names(flags.fixed) or ()),
        seed=resolve_seed(common.seed),
        **priors,
    )
    with Terminal(common).speaking() as terminal, open_output(common.output, [*_FILES, REPORT], [path]):
        source, given = read_source(path, reading_of(reading), typing_of(reading, types)), None
        if flags.init and _is_folder_of_parameters(flags.init):
            given = _numbered(read_folder(flags.init, reading.encoding), source, steps)
        elif flags.init:
            given = as_given(load_kind(flags.init, "hmm"))
        lesson = read_lesson(
            source, Roles(steps.sequence, steps.time, steps.target), flags.emission, given, date_order=steps.date_order
        )
        terminal.summary(*_opening(lesson.sequences))
        states, sequences = _names(steps.states), lesson.sequences
        usual = (
            [given.k]
            if given
            else [len(states)]
            if states
            else [1]
            if sequences.labels
            else range(1, min(4, len(sequences.steps.rows)) + 1)
        )
        for k in sizes or ():
            names_for(states, k, "states")
        with connected(flags.scheduler) as client, spreading(client):
            model = train(lesson, sizes or usual, settings, threads, terminal.watch).named(
                states, _names(steps.symbols)
            )
        model = dataclasses.replace(model, command=shlex.join(COMMAND_LINE.get()))
        if folder := common.output:
            save_hmm(model, folder / MODEL_FILE)
            _write(model, model.decode(sequences, threads), folder, steps.figures)
        terminal.summary(*_fit_summary(model))
        more = _forecast(terminal, model, sequences, steps, folder)
        if folder:
            warn_of_leftovers(terminal, folder, [*_FILES, _APPLIED])
        terminal.cautions(warnings := [*source.sheet.warnings, *model.warnings])
        terminal.conclude(folder)
        terminal.result(tables.model_json(model) | more | {"notes": [*model.notes, *warnings]} if common.json else {})


def decode(origin: Path, path: Path | None, steps: hmm.Steps, common: Common, reading: Input, types: Types) -> None:
    """Run `hmm decode`."""
    check_figures(steps.figures, common)
    given = read_folder(origin, reading.encoding) if _is_folder_of_parameters(origin) else None
    model: Any = None if given else load_kind(origin, "hmm")
    if (tokens := path or (given and find_file(origin, "token", "observation"))) is None:
        raise InputError(f"{origin}: has no tokens.txt. Name the sequences to decode after it.")
    inputs = [tokens, *filter(None, (given and find_file(origin, stem) for stem in ("transition", "emission")))]
    with Terminal(common).speaking() as terminal, open_output(common.output, [*_FILES, REPORT], inputs):
        expected = model.observed.schema.columns if model else ()
        source = read_source(tokens, reading_of(reading).like(expected), typing_of(reading, types), path is not None)
        if given:
            model = from_given(_numbered(given, source, steps)).named(_names(steps.states))
            model = dataclasses.replace(model, name=origin.absolute().name, command=shlex.join(COMMAND_LINE.get()))
        else:
            model = model.named(_names(steps.states), _names(steps.symbols))
        sequences = model.read(source, Roles(steps.sequence, steps.time, steps.target), steps.unknown, steps.date_order)
        decoded = model.decode(sequences, resolve_threads(common.threads))
        if folder := common.output:
            save_hmm(model, folder / MODEL_FILE)
            _write(model, decoded, folder, steps.figures)
        terminal.summary(*_decode_summary(model, decoded))
        more = _forecast(terminal, model, sequences, steps, folder)
        terminal.cautions(source.sheet.warnings)
        terminal.conclude(folder)
        notes = {"notes": [*source.sheet.notes, *source.sheet.warnings]}
        terminal.result(tables.decoded_json(model, decoded) | more | notes if common.json else {})


def apply(model: Model, inputs: list[Path], common: Common, reading: Input, types: Types) -> None:
    """Give new steps their states."""
    with Terminal(common).speaking() as terminal, open_output(common.output, [_APPLIED], inputs):
        expected = model.observed.schema.columns
        source = read_source(one_input(inputs), reading_of(reading).like(expected), typing_of(reading, types))
        decoded = model.decode(model.read(source), resolve_threads(common.threads))
        if common.output:
            write_csv(common.output / _APPLIED, tables.step_table(model, decoded))
        terminal.summary(*_decode_summary(model, decoded))
        terminal.cautions(source.sheet.warnings)
        terminal.conclude_table(common.output, _APPLIED)
        notes = {"notes": [*source.sheet.notes, *source.sheet.warnings]}
        terminal.result(tables.decoded_json(model, decoded) | notes if common.json else {})
