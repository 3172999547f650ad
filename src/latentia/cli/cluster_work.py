"""What `cluster fit` and `apply` do with a clustering: read, fit, save and say."""

import dataclasses
import shlex
from pathlib import Path

import numpy as np

from latentia.cli.cluster import Model
from latentia.cli.files import check_figures, one_input, open_output, reading_of, typing_of, warn_of_leftovers
from latentia.cli.options import COMMAND_LINE, REPORT, Common, Input, Types, Words, parse_sizes
from latentia.cli.terminal import Terminal, aligned
from latentia.cli.word_lists import options_of
from latentia.cluster import tables
from latentia.cluster.fitting import Settings, check_clusters
from latentia.cluster.model import Clustering, fit_rows, in_input_order
from latentia.cluster.report import write_report
from latentia.cluster.report.examples import shown_columns
from latentia.cluster.report.methods import OBJECTIVES
from latentia.cluster.selection import recommend
from latentia.cluster.sources import learn_rows, read_rows
from latentia.cluster.storage import save_clustering
from latentia.core.random import resolve_seed
from latentia.core.threads import resolve_threads
from latentia.io.archive import MODEL_FILE
from latentia.io.tidy import write_csv
from latentia.wording import counted, figure, percent, shorten

_ROWS, _CLUSTERS, _WORDS, _COMPARISON = _FILES = "rows.csv", "clusters.csv", "top_words.csv", "comparison.csv"
_APPLIED = "applied_clusters.csv"
_MOST_LISTED, _MOST_COLUMNS = 50, 5


def _comparison(model: Clustering) -> list[str]:
    if not model.trials:
        return []
    advice = recommend(model.trials)
    rows = [
        [
            str(trial.k),
            figure(trial.inertia),
            "-" if trial.silhouette is None else f"{trial.silhouette:.3f}",
            "-" if trial.calinski_harabasz is None else figure(trial.calinski_harabasz),
            f"{trial.gap:.3f}",
            ("<- recommended" if advice.clustered else "<- shown") * (trial.k == advice.k),
        ]
        for trial in model.trials
    ]
    return [*aligned([["k", "J", "silhouette", "Calinski-Harabasz", "gap", ""], *rows]), advice.reason, ""]


def _summary(model: Clustering) -> list[str]:
    columns = shown_columns(model) if len(model.features.names) <= _MOST_COLUMNS else []
    centres, deviation, descriptions = (
        model.features.original(model.centres),
        model.deviation,
        tables.descriptions(model),
    )
    digits = tables.digits(model)[columns].tolist()
    header = ["cluster", "rows", "share", "within", *(shorten(model.features.names[at], 16) for at in columns), ""]
    rows = [
        [
            str(k),
            f"{size:,}",
            percent(share),
            figure(within, 3),
            *map(figure, centres[k, columns], digits),
            descriptions[k],
        ]
        for k, size, share, within in zip(
            range(_MOST_LISTED), model.sizes, deviation.shares, deviation.within_by_cluster, strict=False
        )
    ]
    units = ", in standardized units" * (model.features.shift is not None)
    return [
        *_comparison(model),
        *aligned([header, *rows]),
        *[f"and {model.k - _MOST_LISTED:,} more"] * (model.k > _MOST_LISTED),
        "",
        f"J = {figure(model.inertia, 7)}, {OBJECTIVES[model.settings.metric][1]}{units}.",
        f"Deviation per row: total {figure(deviation.total)} = within {figure(deviation.within)} + between "
        f"{figure(deviation.between)} ({percent(deviation.between / (deviation.total or 1))}).",
    ]


def fit(path: Path, flags: Model, words: Words, common: Common, reading: Input, types: Types) -> None:
    """Run `cluster fit`."""
    check_figures(flags.figures, common)
    sizes = [check_clusters(k) for k in parse_sizes(flags.k)] if flags.k else None
    threads, seed = resolve_threads(common.threads), resolve_seed(common.seed)
    settings = Settings(n_init=flags.starts, max_iter=flags.iterations, seed=seed)
    with Terminal(common).speaking() as terminal, open_output(common.output, [*_FILES, REPORT], [path]):
        cosine = flags.metric == "cosine"
        options = options_of(words, common.threads)
        features, rows = learn_rows(path, reading_of(reading), typing_of(reading, types), options, cosine)
        features = features.standardized(rows.matrix) if flags.standardize else features
        settings = dataclasses.replace(settings, metric=flags.metric or ("cosine" if features.rules else "euclidean"))
        rows = rows.under(settings.metric, features)
        terminal.summary(*[f"{counted(len(rows.used), 'row')}."] * (not features.rules), *rows.notes, "")
        sizes = sizes or list(range(2, min(10, rows.matrix.shape[0] // 3) + 1)) or [min(2, rows.matrix.shape[0])]
        model = fit_rows(features, rows, sizes, settings, threads, watch=terminal.watch)
        model = dataclasses.replace(model, command=shlex.join(COMMAND_LINE.get()))
        if folder := common.output:
            placed = model.place(rows, threads)
            save_clustering(model, folder / MODEL_FILE)
            write_csv(folder / _ROWS, tables.row_table(placed))
            write_csv(folder / _CLUSTERS, tables.cluster_table(model))
            if features.rules:
                write_csv(folder / _WORDS, tables.word_table(model))
            if model.trials:
                write_csv(folder / _COMPARISON, tables.trial_table(model.trials))
            write_report(model, placed, folder / REPORT, flags.figures)
            warn_of_leftovers(terminal, folder, [*_FILES, _APPLIED, "figures/cluster-*"])
        terminal.summary(*_summary(model))
        terminal.cautions(model.warnings)
        terminal.conclude(folder)
        terminal.result(tables.as_json(model) if common.json else {})


def apply(model: Clustering, inputs: list[Path], common: Common, reading: Input, types: Types) -> None:
    """Give new rows their clusters."""
    with Terminal(common).speaking() as terminal, open_output(common.output, [_APPLIED], inputs):
        rows = read_rows(model.features, one_input(inputs), reading_of(reading), typing_of(reading, types))
        placed = model.place(rows, resolve_threads(common.threads))
        if common.output:
            write_csv(common.output / _APPLIED, tables.row_table(placed))
        sizes, descriptions = np.bincount(placed.labels, minlength=model.k), tables.descriptions(model)
        lines = [[str(k), f"{sizes[k]:,}", descriptions[k]] for k in np.flatnonzero(sizes)[:_MOST_LISTED]]
        terminal.summary(f"{counted(len(rows.used), 'row')}.", *placed.rows.notes, "")
        terminal.summary(*aligned([["cluster", "rows", ""], *lines]))
        terminal.conclude_table(common.output, _APPLIED)
        labels = [
            label if label >= 0 else None for label in in_input_order(placed.labels, placed.rows.used, -1).tolist()
        ]
        found = {"n_rows": len(placed.labels), "labels": labels, "sizes": sizes.tolist()}
        terminal.result(found | {"inertia": float(placed.costs.sum()), "notes": list(placed.rows.notes)})
