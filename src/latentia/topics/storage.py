"""A topic model in a model file. docs/model-files.md lists what is kept."""

from collections.abc import Iterator

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, whole_number
from latentia.core.random import resolve_seed
from latentia.io.archive import Archive, Pieces, finite, open_archive, write_archive
from latentia.io.fields import Record, count, number, optional
from latentia.io.source import PathLike
from latentia.text.prepared import Prepared
from latentia.topics.model import OtherChain, Pending, Questions, TopicModel, Trial
from latentia.topics.sampler.averages import Averages
from latentia.topics.sampler.layout import MOST_BLOCKS, topic_type
from latentia.topics.sampler.plan import Plan, State
from latentia.topics.sampler.priors import check_alpha, check_prior
from latentia.topics.sampler.start import WARM_UP_TO
from latentia.topics.training.fitting import MOST_SWEEPS, check_topics, require_room

KIND = "lda"
_CELLS_AT_ONCE = 1 << 20
_PLAN = Record(
    Plan,
    n_topics=check_topics,
    n_blocks=lambda stored: whole_number(stored, "n_blocks", 1, MOST_BLOCKS),
    sparse=bool,
    seed=resolve_seed,
    chain=count,
    learn_priors=bool,
    warm_start=bool,
)
_QUESTIONS = Record(Questions, time=optional(str), by=optional(str), unit=optional(str), date_order=optional(str))
_TRIAL = Record(
    Trial, k=check_topics, perplexity=number, error=number, log_likelihood=number, npmi=number, exclusivity=number
)


def _pack_sums(name: str, sums: FloatArray) -> dict[str, Pieces]:
    """Return the cells that are not zero, each by its step from the one before: small numbers pack well."""
    counts, squares = sums.reshape(2, -1)

    def cells() -> Iterator[IntArray]:
        return (
            np.flatnonzero(counts[at : at + _CELLS_AT_ONCE] > 0) + at for at in range(0, len(counts), _CELLS_AT_ONCE)
        )

    def steps() -> Iterator[IntArray]:
        last = 0
        for own in filter(len, cells()):
            yield np.diff(own, prepend=last)
            last = own[-1]

    sizes, longest = np.array([(len(own), own.max()) for own in steps()]).T
    return {
        f"{name}_steps": Pieces(np.min_scalar_type(longest.max()), sizes.sum(), steps()),
        f"{name}_counts": Pieces(np.float32, sizes.sum(), (counts[own] for own in cells())),
        f"{name}_squares": Pieces(np.float32, sizes.sum(), (squares[own] for own in cells())),
    }


def save_model(model: TopicModel, path: PathLike) -> None:
    """Write a model file."""
    corpus, arrays = model.corpus.to_archive()
    plan, state, averages = model.plan, model.state, model.averages
    fields = {
        "corpus": corpus,
        "plan": _PLAN.write(plan),
        "alpha": state.alpha,
        "beta": state.beta,
        "rounds": state.rounds,
        "log_likelihood": model.log_likelihood,
        "trace": model.trace,
        "first_priors": model.first_priors,
        "names": sorted(model.names.items()),
        "commands": model.commands,
        "questions": _QUESTIONS.write(model.questions),
        "trials": [_TRIAL.write(trial) for trial in model.trials],
        "rivals": [{"overlaps": other.overlaps, "trace": other.trace} for other in model.other_chains],
    }
    if model.pending:
        stops, has_samples = model.pending
        fields["pending"] = {"first": stops[0], "last": stops[-1], "step": stops.step, "has_samples": has_samples}
    arrays |= {
        "assignments": state.assignments,
        "anchors": plan.anchors,
        "sample_sweeps": averages.sweeps,
        "sample_totals": averages.totals,
    }
    arrays |= _pack_sums("word", averages.words) | _pack_sums("document", averages.documents)
    write_archive(path, Archive(KIND, fields, arrays))


def _sums(archive: Archive, name: str, n_rows: int, n_topics: int) -> FloatArray:
    sums = np.zeros((2, n_rows * n_topics), np.float32)
    cells = np.cumsum(archive.array(f"{name}_steps", "u", (None,), sums.shape[1]), dtype=np.int64)
    if cells[-1] >= sums.shape[1]:
        raise ValueError(f"{name}_steps leads out of its table")
    for own, part in zip(sums, ("counts", "squares"), strict=True):
        own[cells] = archive.array(f"{name}_{part}", "f", (len(cells),), 1e38)
    return sums.reshape(2, n_rows, n_topics)


def _pending(done: int, first: int, last: int, step: int, has_samples: bool) -> Pending:
    whole_number(last, "its goal", whole_number(first, "its next sample", done + 1), done + MOST_SWEEPS)
    return Pending(range(first, last + 1, whole_number(step, "its spacing", 1)), bool(has_samples))


def _plan(archive: Archive, corpus: Prepared) -> Plan:
    plan = _PLAN.read(archive.fields["plan"], anchors=archive.array("anchors", "i", (None, 3)).astype(np.int64))
    limits = len(corpus.tokens.vocabulary), check_topics(plan.n_topics), len(corpus.tokens.words) + 1
    if (plan.anchors >= limits).any() or plan.anchors[:, 2].sum() > limits[1] * limits[2]:
        raise ValueError("its seed words are out of range")
    if plan.warm_start and plan.n_topics > WARM_UP_TO:
        raise ValueError("its plan is not a possible one")
    return plan


def from_archive(archive: Archive) -> TopicModel:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    if archive.kind != KIND:
        raise ValueError(f"it holds a model of the kind {archive.kind!r}, which this release does not know")
    fields, corpus = archive.fields, Prepared.from_archive(archive)
    plan, n_tokens = _plan(archive, corpus), len(corpus.tokens.words)
    n_topics = plan.n_topics
    require_room(corpus, n_topics, sampling=False)
    state = State(
        archive.array("assignments", "u", (n_tokens,), n_topics).astype(topic_type(n_topics), copy=False),
        check_alpha(fields["alpha"], n_topics, "alpha"),
        check_prior(fields["beta"], "beta"),
        whole_number(fields["rounds"], "rounds", 0, MOST_SWEEPS * MOST_BLOCKS),
    )
    sweeps = archive.array("sample_sweeps", "i", (None,), MOST_SWEEPS * MOST_BLOCKS + 1).astype(np.int64)
    totals = archive.array("sample_totals", "i", (len(sweeps), n_topics)).astype(np.int64)
    if not (len(sweeps) and n_tokens and (totals.sum(axis=1) == n_tokens).all()):
        raise ValueError("its samples do not add up")
    words = _sums(archive, "word", len(corpus.tokens.vocabulary), n_topics)
    first_alpha, first_beta = fields["first_priors"]
    model = TopicModel(
        corpus,
        plan,
        state,
        Averages(sweeps, totals, words, _sums(archive, "document", corpus.n_documents, n_topics)),
        float(finite(fields["log_likelihood"])),
        finite(fields["trace"], -1, 2),
        (finite(first_alpha, n_topics).tolist(), check_prior(first_beta, "beta")),
        commands=tuple(map(str, fields["commands"])),
        questions=_QUESTIONS.read(fields["questions"]),
        trials=tuple(map(_TRIAL.read, fields["trials"])),
        other_chains=tuple(
            OtherChain(finite(r["overlaps"], n_topics), finite(r["trace"], -1, 2)) for r in fields["rivals"]
        ),
        pending=_pending(state.rounds // plan.n_blocks, **fields["pending"]) if "pending" in fields else None,
    )
    return model.named(dict(fields["names"]))


def load_model(path: PathLike) -> TopicModel:
    """Read a model file."""
    with open_archive(path) as archive:
        model = from_archive(archive) if archive.kind == KIND else None
    if model is None:
        raise InputError(f"{path}: holds a model of the kind {archive.kind!r}, not topics. `latentia apply` takes it.")
    return model
