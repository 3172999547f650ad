"""A topic model in a model file. docs/model-files.md lists what is kept."""

import numpy as np

from latentia.core.errors import InputError, whole_number
from latentia.core.random import resolve_seed
from latentia.io.archive import Archive, finite, open_archive, write_archive
from latentia.io.source import PathLike
from latentia.text.prepared import Prepared
from latentia.topics.fitting import MOST_SWEEPS, check_topics, require_room
from latentia.topics.model import Questions, Rival, TopicModel, Trial
from latentia.topics.sampler.averages import Averages, Sums
from latentia.topics.sampler.chain import Plan, State
from latentia.topics.sampler.layout import MOST_BLOCKS
from latentia.topics.sampler.priors import check_alpha, check_prior
from latentia.topics.sampler.start import WARM_UP_TO

KIND = "lda"


def save_model(model: TopicModel, path: PathLike) -> None:
    """Write a model file."""
    corpus, arrays = model.corpus.to_archive()
    plan, state, averages = model.plan, model.state, model.averages
    fields = {
        "corpus": corpus,
        "plan": {name: value for name, value in plan._asdict().items() if name != "anchors"},
        "alpha": state.alpha,
        "beta": state.beta,
        "rounds": state.rounds,
        "log_likelihood": model.log_likelihood,
        "trace": model.trace,
        "first_priors": model.first_priors,
        "names": sorted(model.names.items()),
        "commands": model.commands,
        "questions": model.questions._asdict(),
        "trials": [trial._asdict() for trial in model.trials],
        "rivals": [rival._asdict() for rival in model.rivals],
    }
    arrays |= {
        "assignments": state.assignments.astype(np.min_scalar_type(plan.n_topics)),
        "anchors": plan.anchors,
        "sample_sweeps": averages.sweeps,
        "sample_totals": averages.totals,
    }
    for name, sums in ("word", averages.words), ("document", averages.documents):
        steps = np.diff(sums.cells, prepend=0)  # small numbers, which pack far better than the cells themselves
        arrays[f"{name}_steps"] = steps.astype(np.min_scalar_type(steps.max()))
        arrays[f"{name}_counts"], arrays[f"{name}_squares"] = sums.counts, sums.squares
    write_archive(path, Archive(KIND, fields, arrays))


def _sums(archive: Archive, name: str, size: int) -> Sums:
    cells = np.cumsum(archive.array(f"{name}_steps", "u", (None,), size), dtype=np.int64)
    if cells[-1] >= size:
        raise ValueError(f"{name}_steps leads out of its table")
    return Sums(cells, *(archive.array(f"{name}_{part}", "f", (len(cells),)) for part in ("counts", "squares")))


def _plan(archive: Archive, corpus: Prepared) -> Plan:
    plan = Plan(**archive.fields["plan"], anchors=archive.array("anchors", "i", (None, 3)).astype(np.int64))
    limits = len(corpus.tokens.vocabulary), check_topics(plan.n_topics), len(corpus.tokens.words) + 1
    if (plan.anchors >= limits).any() or plan.anchors[:, 2].sum() > limits[1] * limits[2]:
        raise ValueError("its seed words are out of range")
    whole_number(plan.n_blocks, "n_blocks", 1, MOST_BLOCKS)
    whole_number(plan.chain, "chain", 0)
    if plan.warm_start and plan.n_topics > WARM_UP_TO:
        raise ValueError("its plan is not a possible one")
    return plan._replace(seed=resolve_seed(plan.seed), sparse=bool(plan.sparse))


def from_archive(archive: Archive) -> TopicModel:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    if archive.kind != KIND:
        raise ValueError(f"it holds a model of the kind {archive.kind!r}, which this release does not know")
    fields, corpus = archive.fields, Prepared.from_archive(archive)
    plan, n_tokens = _plan(archive, corpus), len(corpus.tokens.words)
    n_topics = plan.n_topics
    state = State(
        archive.array("assignments", "u", (n_tokens,), n_topics).astype(np.uint16),
        check_alpha(fields["alpha"], n_topics, "alpha"),
        check_prior(fields["beta"], "beta"),
        whole_number(fields["rounds"], "rounds", 0, MOST_SWEEPS * MOST_BLOCKS),
    )
    sweeps = archive.array("sample_sweeps", "i", (None,))
    totals = archive.array("sample_totals", "i", (len(sweeps), n_topics))
    if not (len(sweeps) and n_tokens and (totals.sum(axis=1) == n_tokens).all()):
        raise ValueError("its samples do not add up")
    words = _sums(archive, "word", len(corpus.tokens.vocabulary) * n_topics)
    first_alpha, first_beta = fields["first_priors"]
    model = TopicModel(
        corpus,
        plan,
        state,
        Averages(sweeps, totals, words, _sums(archive, "document", corpus.n_documents * n_topics)),
        float(finite(fields["log_likelihood"])),
        finite(fields["trace"], -1, 2),
        (finite(first_alpha, n_topics).tolist(), check_prior(first_beta, "beta")),
        commands=tuple(map(str, fields["commands"])),
        questions=Questions(**{name: value and str(value) for name, value in fields["questions"].items()}),
        trials=tuple(
            Trial(check_topics(trial["k"]), *finite([trial[name] for name in Trial._fields[1:]], -1).tolist())
            for trial in fields["trials"]
        ),
        rivals=tuple(Rival(finite(r["overlaps"], n_topics), finite(r["trace"], -1, 2)) for r in fields["rivals"]),
    )
    return model.named(dict(fields["names"]))


def load_model(path: PathLike) -> TopicModel:
    """Read a model file."""
    with open_archive(path) as archive:
        model = from_archive(archive) if archive.kind == KIND else None
    if model is None:
        raise InputError(f"{path}: holds a model of the kind {archive.kind!r}, not topics. `latentia apply` takes it.")
    require_room(model.corpus, model.n_topics)
    return model
