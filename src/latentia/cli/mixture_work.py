"""What `mixture fit`, `mixture sample` and `apply` do with a mixture: read, fit, save and say."""

import dataclasses
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from latentia.cli.files import check_figures, one_input, open_output, reading_of, typing_of, warn_of_leftovers
from latentia.cli.mixture import Model
from latentia.cli.options import COMMAND_LINE, REPORT, Common, Input, Types, Words, parse_sizes
from latentia.cli.terminal import Terminal, aligned
from latentia.cli.word_lists import options_of
from latentia.core.errors import InputError
from latentia.core.random import resolve_seed
from latentia.core.threads import resolve_threads
from latentia.core.workers import connected
from latentia.emissions.observed import CATEGORICAL
from latentia.inference.em import spreading
from latentia.io.archive import MODEL_FILE
from latentia.io.tidy import beside, write_csv
from latentia.loading import load_family
from latentia.mixture import tables
from latentia.mixture.fitting import Settings, check_classes
from latentia.mixture.model import Extras, Mixture, fit_rows
from latentia.mixture.report import write_report
from latentia.mixture.selection import recommend
from latentia.mixture.sources import Roles, learn_rows, read_rows
from latentia.mixture.storage import save_mixture
from latentia.report.fits import describe_fit, describe_search
from latentia.wording import counted, figure, percent, shorten

_FILES = "rows.csv", "classes.csv", "items.csv", "top_words.csv", "comparison.csv"
_ROWS, _CLASSES, _ITEMS, _WORDS, _COMPARISON = _FILES
_APPLIED, _SAMPLE = "applied_classes.csv", "sample.csv"
_MOST_LISTED, _MOST_ACROSS, _MOST_LINES = 50, 8, 30


def _comparison(model: Mixture) -> list[str]:
    if not model.trials:
        return []
    comparison = recommend(model.trials)
    return [*aligned(comparison.cells()), comparison.reason, ""]


def _estimates(model: Mixture) -> list[str]:
    rows = []
    for item in tables.items(model):
        for at, (row, values) in enumerate(zip(item.rows, item.values, strict=True)):
            if item.distribution != CATEGORICAL:
                rows.append([*map(figure, values), shorten(f"{item.name}: {row}", 50)])
            elif at or len(item.rows) > 2:
                rows.append([*(f"{value:.3f}" for value in values), shorten(f"{item.name} = {row}", 50)])
    if not rows or len(rows) > _MOST_LINES or model.k > _MOST_ACROSS:
        return []
    return ["", *aligned([[*(shorten(name, 12) for name in model.names), "in each class"], *rows])]


def _summary(model: Mixture) -> list[str]:
    chosen, weights, bounds = model.chosen, model.parameters.weights, model.bounds
    rows = [
        [
            shorten(name, 30),
            percent(weights[k])
            + (f" ({percent(bounds[0].weights[k])} to {percent(bounds[1].weights[k])})" if bounds else ""),
            description,
        ]
        for k, name, description in zip(range(_MOST_LISTED), model.names, tables.descriptions(model), strict=False)
    ]
    return [
        *_comparison(model),
        *aligned([["class", "weight", ""], *rows]),
        *[f"and {model.k - _MOST_LISTED:,} more"] * (model.k > _MOST_LISTED),
        *_estimates(model),
        "",
        describe_fit(chosen),
        *([] if chosen.p_value is None else [f"Against one class fewer, p = {chosen.p_value:.3f}."]),
        *filter(None, [describe_search(model.search)]),
    ]


def fit(path: Path, flags: Model, words: Words, common: Common, reading: Input, types: Types) -> None:
    """Run `mixture fit`."""
    check_figures(flags.figures, common)
    sizes = [check_classes(k) for k in parse_sizes(flags.k)] if flags.k else None
    threads, seed = resolve_threads(common.threads), resolve_seed(common.seed)
    settings = Settings(flags.assignment, flags.starts, flags.iterations, alpha=flags.smoothing, seed=seed)
    roles = Roles(flags.target, flags.weights, flags.poisson, reading.text_column)
    with Terminal(common).speaking() as terminal, open_output(common.output, [*_FILES, REPORT], [path]):
        features, rows, known = learn_rows(
            path, reading_of(reading), typing_of(reading, types), roles, options_of(words, threads)
        )
        labelled = f", {int((known.labels >= 0).sum()):,} of them labelled" * bool(flags.target)
        terminal.summary(f"{counted(rows.data.n_rows, 'row')}{labelled}.", *rows.notes, "")
        sizes = sizes or ([2] if flags.target else list(range(1, min(6, rows.data.n_rows) + 1)))
        extras = Extras(flags.bootstrap, flags.lr_test)
        with connected(flags.scheduler) as client, spreading(client):
            model = fit_rows(features, rows, known, sizes, settings, extras, threads, terminal.watch)
        model = dataclasses.replace(model, command=shlex.join(COMMAND_LINE.get()))
        if folder := common.output:
            placed = model.place(rows)
            save_mixture(model, folder / MODEL_FILE)
            write_csv(folder / _ROWS, tables.row_table(model, placed))
            write_csv(folder / _CLASSES, tables.class_table(model))
            if features.distributions:
                write_csv(folder / _ITEMS, tables.item_table(model))
            if features.words:
                write_csv(folder / _WORDS, tables.word_table(model))
            if model.trials:
                write_csv(folder / _COMPARISON, tables.trial_table(model.trials))
            write_report(model, placed, folder / REPORT, flags.figures, known.weights)
            warn_of_leftovers(terminal, folder, [*_FILES, _APPLIED, _SAMPLE, "figures/class-*", "figures/item-*"])
        terminal.summary(*_summary(model))
        terminal.cautions([*rows.warnings, *model.warnings])
        terminal.conclude(folder)
        terminal.result(tables.as_json(model) if common.json else {})


def apply(model: Mixture, inputs: list[Path], common: Common, reading: Input, types: Types) -> None:
    """Give new rows their posteriors."""
    with Terminal(common).speaking() as terminal, open_output(common.output, [_APPLIED], inputs):
        placed = model.place(
            read_rows(model.features, one_input(inputs), reading_of(reading), typing_of(reading, types))
        )
        if common.output:
            write_csv(common.output / _APPLIED, tables.row_table(model, placed))
        best, descriptions, rows = placed.shares.argmax(axis=1), tables.descriptions(model), placed.rows
        sizes = np.bincount(best, minlength=model.k)
        lines = [
            [shorten(model.names[k], 30), f"{sizes[k]:,}", descriptions[k]]
            for k in np.flatnonzero(sizes)[:_MOST_LISTED]
        ]
        terminal.summary(f"{counted(len(best), 'row')}.", *rows.notes, "", *aligned([["class", "rows", ""], *lines]))
        terminal.cautions(rows.warnings)
        terminal.conclude_table(common.output, _APPLIED)
        if common.json:
            found = {"n_rows": len(best), "classes": model.classes.tolist(), "labels": model.classes[best].tolist()}
            found |= {"posterior": placed.shares.tolist(), "log_likelihood": float(placed.log_likelihoods.sum())}
            terminal.result(found | {"sizes": sizes.tolist(), "notes": [*rows.notes, *rows.warnings]})


def sample(path: Path, n_rows: int, common: Common) -> None:
    """Run `mixture sample`."""
    model = load_family(path)[1]
    if not isinstance(model, Mixture) or (model.features.words and not model.features.rules):
        raise InputError(f"{path}: is not a mixture of a table or of text. `latentia mixture fit` makes one.")
    with Terminal(common).speaking() as terminal, open_output(common.output, [_SAMPLE], [path]):
        rows, classes = model.sample(n_rows, resolve_seed(common.seed))
        terminal.table(beside(pd.DataFrame(rows), pd.DataFrame({"class": classes})), _SAMPLE)
