"""A topic model as the fields and arrays of an archive, and back. Reading checks all that a kernel takes on trust."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray, tally
from latentia.core.errors import whole_number
from latentia.core.random import resolve_seed
from latentia.data.design import DESIGN
from latentia.io.archive import Archive, Pieces, finite
from latentia.io.fields import Record, added, count, many, number, optional
from latentia.io.tidy import cell_text
from latentia.report.commands import stored_command
from latentia.text.preparation import RULES
from latentia.text.prepared import Prepared
from latentia.topics.columns import column_names, used_columns
from latentia.topics.estimates import TopicEstimates
from latentia.topics.model import (
    CorpusOutline,
    KeptChain,
    MissingChain,
    OtherChain,
    Pending,
    Questions,
    TopicModel,
    Trial,
)
from latentia.topics.sampler.averages import Averages
from latentia.topics.sampler.chain import REVIEW_EVERY
from latentia.topics.sampler.convergence import GOALS
from latentia.topics.sampler.document_priors import DocumentPrior, Features
from latentia.topics.sampler.layout import MOST_BLOCKS, topic_type
from latentia.topics.sampler.plan import Plan, State
from latentia.topics.sampler.priors import check_alpha, check_prior
from latentia.topics.sampler.start import WARM_UP_TO
from latentia.topics.training.fitting import MOST_SWEEPS, check_topics, require_room
from latentia.topics.vectors.guide import read_guide, write_guide

KIND = "lda"
CHAIN_SUFFIX = ".chain"
_CELLS_AT_ONCE = 1 << 20
_LARGEST = 1e100  # of a feature or a coefficient, so that their products are numbers


def _warm_priors(stored: list[float]) -> tuple[float, float]:
    alpha, beta = stored
    return check_prior(alpha, "alpha"), check_prior(beta, "beta")


def _names(stored: Any) -> str | tuple[str, ...]:
    return stored if isinstance(stored, str) else tuple(map(str, stored))


_PLAN = Record(
    Plan,
    n_topics=check_topics,
    n_blocks=lambda stored: whole_number(stored, "n_blocks", 1, MOST_BLOCKS),
    sparse=bool,
    seed=resolve_seed,
    chain=count,
    learn_priors=bool,
    warm_start=bool,
    warm_priors=added(optional(_warm_priors), None),
    last_warm_priors=added(optional(_warm_priors), None),
    learn_alpha_from=added(count, 50),
    sampled_sweeps=added(count, 0),
    design=added(optional(DESIGN), None),
)
_OUTLINE = Record(
    CorpusOutline,
    rules=RULES,
    text_column=optional(str),
    numbered=bool,
    n_documents=count,
    n_passages=count,
    n_duplicates_dropped=count,
)
_QUESTIONS = Record(
    Questions,
    time=optional(str),
    by=optional(str),
    unit=optional(str),
    date_order=optional(str),
    covariates=added(optional(_names), None),
    categorical=added(optional(_names), None),
    numeric=added(optional(_names), None),
    decimal=added(optional(str), None),
    missing=added(optional(_names), None),
)
_TRIAL = Record(
    Trial,
    k=check_topics,
    perplexity=number,
    error=number,
    log_likelihood=optional(number),
    npmi=number,
    exclusivity=number,
    gain=added(optional(number), None),
    dropped=added(bool, False),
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
        for part in filter(len, cells()):
            yield np.diff(part, prepend=last)
            last = part[-1]

    sizes, longest = np.array([(len(part), part.max()) for part in steps()]).T
    return {
        f"{name}_steps": Pieces(np.min_scalar_type(longest.max()), sizes.sum(), steps()),
        f"{name}_counts": Pieces(np.float32, sizes.sum(), (counts[part] for part in cells())),
        f"{name}_squares": Pieces(np.float32, sizes.sum(), (squares[part] for part in cells())),
    }


def chain_path(path: Path) -> Path:
    """Return where a model file's chain lies."""
    return path.with_name(path.name + CHAIN_SUFFIX)


def chain_digest(model: TopicModel) -> str:
    """Identify a chain by its documents and its samples. New names or questions leave it the same chain."""
    if isinstance(model.chain, MissingChain):
        return model.chain.digest
    estimates, tokens = model.estimates, model.corpus.tokens
    outline = _OUTLINE.write(model.outline)
    del outline["rules"]["abbreviations"]  # the vocabulary shows them, and stored digests were made without them
    facts = outline, list(map(cell_text, model.corpus.ids)), model.rounds, estimates.beta
    digest = hashlib.sha256(json.dumps(facts, default=str).encode())
    samples = estimates.alpha, estimates.sample_sweeps, estimates.sample_totals
    for array in tokens.words, tokens.offsets, model.chain.assignments, *samples:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _shared_parts(model: TopicModel) -> Archive:
    """Return what both kinds of file have."""
    estimates = model.estimates
    fields = {
        "plan": _PLAN.write(model.plan),
        "alpha": estimates.alpha,
        "beta": estimates.beta,
        "rounds": model.rounds,
        "log_likelihood": model.log_likelihood,
        "trace": model.trace,
        "first_priors": model.first_priors,
        "names": sorted(model.names.items()),
        "trials": [_TRIAL.write(trial) for trial in model.trials],
        "rivals": [{"overlaps": other.overlaps, "trace": other.trace} for other in model.other_chains],
        "beats_noise": model.beats_noise,
        "merged_from": model.merged_from,
    }
    arrays = {
        "anchors": estimates.anchors,
        "sample_sweeps": estimates.sample_sweeps,
        "sample_totals": estimates.sample_totals,
        **_pack_sums("word", estimates.sums),
    }
    if estimates.coefficients is not None:
        arrays["sample_coefficients"] = estimates.coefficients
    return write_guide(model.guide, Archive(KIND, fields, arrays))


def _prior_arrays(prior: DocumentPrior | None) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    if prior and prior.guide is not None:
        arrays["guide"] = prior.guide
    if prior and prior.features:
        arrays["feature_rows"], arrays["passage_features"] = prior.features
        arrays["coefficients"] = prior.coefficients
    return arrays


def _read_prior(archive: Archive, plan: Plan, n_passages: int) -> DocumentPrior | None:
    guide = archive.array("guide", "f", (n_passages, plan.n_topics), 1e38) if "guide" in archive.arrays else None
    if plan.design is None:
        return None if guide is None else DocumentPrior(guide)
    n_columns = len(plan.design.whitening)
    rows = archive.array("feature_rows", "f", (None, n_columns), _LARGEST, -_LARGEST)
    features = Features(rows, archive.array("passage_features", "i", (n_passages,), len(rows)))
    coefficients = archive.array("coefficients", "f", (n_columns, plan.n_topics), _LARGEST, -_LARGEST)
    return DocumentPrior(guide, features, coefficients)


def model_archive(model: TopicModel, digest: str) -> Archive:
    """Return a model file's content, which names its chain by the digest."""
    archive = _shared_parts(model)
    asked = model.questions
    reading = Questions(date_order=asked.date_order, decimal=asked.decimal, missing=asked.missing)
    archive.fields.update(outline=_OUTLINE.write(model.outline), chain_digest=digest, reading=_QUESTIONS.write(reading))
    archive.arrays.update(frequencies=model.estimates.word_counts)
    return archive


def whole_archive(model: TopicModel, digest: str | None = None) -> Archive:
    """Return a whole file's content."""
    archive = _shared_parts(model)
    corpus, tokens = dataclasses.replace(model.corpus, metadata=used_columns(model)).to_archive()
    archive.fields.update(
        corpus=corpus,
        columns=column_names(model),
        commands=model.commands,
        questions=_QUESTIONS.write(model.questions),
        chain_digest=digest,
    )
    if model.pending:
        stops = model.pending.stops
        archive.fields["pending"] = {
            "first": stops[0],
            "last": stops[-1],
            "step": stops.step,
            "has_samples": model.pending.has_samples,
            "until_converged": model.pending.until_converged,
        }
    archive.arrays.update(tokens, assignments=model.state.assignments, **_pack_sums("document", model.documents.sums))
    archive.arrays.update(_prior_arrays(model.state.prior))
    return archive


def _sums(archive: Archive, name: str, n_rows: int, n_topics: int) -> FloatArray:
    sums = np.zeros((2, n_rows * n_topics), np.float32)
    cells = np.cumsum(archive.array(f"{name}_steps", "u", (None,), sums.shape[1]), dtype=np.int64)
    if cells[-1] >= sums.shape[1]:
        raise ValueError(f"{name}_steps leads out of its table")
    for row, part in zip(sums, ("counts", "squares"), strict=True):
        row[cells] = archive.array(f"{name}_{part}", "f", (len(cells),), 1e38)
    return sums.reshape(2, n_rows, n_topics)


def _pending(done: int, first: int, last: int, step: int, has_samples: bool, until_converged: bool = False) -> Pending:
    whole_number(last, "its goal", whole_number(first, "its next sample", done + 1), done + MOST_SWEEPS)
    if until_converged and last not in GOALS:
        raise ValueError("its goal is not a possible one")
    return Pending(
        range(first, last + 1, whole_number(step, "its spacing", 1)), bool(has_samples), bool(until_converged)
    )


def _plan(archive: Archive, word_counts: IntArray) -> Plan:
    plan = _PLAN.read(archive.fields["plan"], anchors=archive.array("anchors", "i", (None, 3)).astype(np.int64))
    limits = len(word_counts), plan.n_topics, int(word_counts.sum()) + 1
    if (plan.anchors >= limits).any() or plan.anchors[:, 2].sum() > limits[1] * limits[2]:
        raise ValueError("its seed words are out of range")
    if plan.warm_start and plan.n_topics > WARM_UP_TO:
        raise ValueError("its plan is not a possible one")
    return plan


def _estimates(archive: Archive, plan: Plan, vocabulary: list[str], word_counts: IntArray) -> TopicEstimates:
    sweeps = archive.array("sample_sweeps", "i", (None,), MOST_SWEEPS * MOST_BLOCKS + 1).astype(np.int64)
    totals = archive.array("sample_totals", "i", (len(sweeps), plan.n_topics)).astype(np.int64)
    if not (len(sweeps) and word_counts.any() and (totals.sum(axis=1) == word_counts.sum()).all()):
        raise ValueError("its samples do not add up")
    coefficients = None
    if plan.design:
        shape = len(sweeps), len(plan.design.whitening), plan.n_topics
        coefficients = archive.array("sample_coefficients", "f", shape, _LARGEST, -_LARGEST)
    return TopicEstimates(
        vocabulary=vocabulary,
        word_counts=word_counts,
        alpha=check_alpha(archive.fields["alpha"], plan.n_topics, "alpha"),
        beta=check_prior(archive.fields["beta"], "beta"),
        anchors=plan.anchors,
        sample_sweeps=sweeps,
        sample_totals=totals,
        sums=_sums(archive, "word", len(vocabulary), plan.n_topics),
        coefficients=coefficients,
    )


def _read_shared_parts(archive: Archive, outline: CorpusOutline, word_counts: IntArray) -> TopicModel:
    fields = archive.fields
    plan = _plan(archive, word_counts)
    require_room(outline.empty(), plan.n_topics, sampling=False)
    first_alpha, first_beta = fields["first_priors"]
    model = TopicModel(
        estimates=_estimates(archive, plan, outline.rules.vocabulary, word_counts),
        outline=outline,
        plan=plan,
        rounds=whole_number(fields["rounds"], "rounds", 0, MOST_SWEEPS * MOST_BLOCKS),
        log_likelihood=float(finite(fields["log_likelihood"])),
        trace=finite(fields["trace"], -1, 2),
        first_priors=(finite(first_alpha, plan.n_topics).tolist(), check_prior(first_beta, "beta")),
        chain=MissingChain(str(fields.get("chain_digest")), chain_path(archive.path)),
        guide=read_guide(archive, plan.n_topics),
        trials=tuple(map(_TRIAL.read, fields["trials"])),
        other_chains=tuple(
            OtherChain(finite(other["overlaps"], plan.n_topics), finite(other["trace"], -1, 2))
            for other in fields["rivals"]
        ),
        beats_noise=optional(bool).read(fields.get("beats_noise")),
        merged_from=many(many(count)).read(fields.get("merged_from", ())),
        questions=optional(_QUESTIONS).read(fields.get("reading")) or Questions(),
    )
    if len(model.merged_from) not in (0, plan.n_topics):
        raise ValueError("its merged topics do not add up")
    return model.named(dict(fields["names"]))


def read_chain(archive: Archive, model: TopicModel, corpus: Prepared) -> TopicModel:
    """Return the model with the chain of a whole file."""
    fields, estimates, n_topics = archive.fields, model.estimates, model.n_topics
    require_room(corpus, n_topics, sampling=False)
    assignments = archive.array("assignments", "u", (len(corpus.tokens.words),), n_topics)
    prior = _read_prior(archive, model.plan, model.outline.n_passages)
    state = State(assignments.astype(topic_type(n_topics), copy=False), estimates.alpha, estimates.beta, prior=prior)
    sums = _sums(archive, "document", corpus.n_documents, n_topics)
    averages = Averages(estimates.sample_sweeps, estimates.sample_totals, estimates.sums, sums, estimates.coefficients)
    pending = _pending(model.sweeps, **fields["pending"]) if "pending" in fields else None
    if pending and pending.until_converged and len(model.trace) != model.sweeps // REVIEW_EVERY:
        raise ValueError("its trace is not whole")
    return dataclasses.replace(
        model,
        chain=KeptChain.of(corpus, state, averages, pending),
        commands=tuple(map(stored_command, fields["commands"])),
        questions=_QUESTIONS.read(fields["questions"]),
        columns=tuple(map(str, fields.get("columns", ()))),
    )


def _word_counts(corpus: Prepared) -> IntArray:
    return tally(corpus.tokens.words, len(corpus.tokens.vocabulary))


def is_corpus_of(model: TopicModel, corpus: Prepared) -> bool:
    """Say whether a corpus has the outline and the words' counts of the one that a model was fitted on."""
    is_alike = CorpusOutline.of(corpus) == model.outline
    return is_alike and np.array_equal(_word_counts(corpus), model.estimates.word_counts)


def from_archive(archive: Archive) -> TopicModel:
    """Rebuild a model from one file, checking everything that a kernel would take on trust."""
    if "outline" in archive.fields:
        outline = _OUTLINE.read(archive.fields["outline"])
        word_counts = archive.array("frequencies", "i", (len(outline.rules.vocabulary),), 2**48).astype(np.int64)
        return _read_shared_parts(archive, outline, word_counts)
    corpus = Prepared.from_archive(archive)
    return read_chain(archive, _read_shared_parts(archive, CorpusOutline.of(corpus), _word_counts(corpus)), corpus)
