"""Segmentation of joined articles that the model has not seen."""

import itertools

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, alternate, table, timed, verdict
from latentia import LDA, Corpus
from latentia.text.sentences import sentence_starts


def pk(truth, found, starts):
    """Return how often two sentences, half a true passage apart, are wrongly joined or parted (Beeferman, 1999)."""
    ours, theirs = (np.searchsorted(cuts, starts, "right") for cuts in (truth, found))
    gap = max(round(len(starts) / len(truth) / 2), 1)
    return np.mean((ours[gap:] == ours[:-gap]) != (theirs[gap:] == theirs[:-gap]))


def joined(articles, n_documents, seed=0, n_sentences=None):
    """Return texts of five articles each, and where those start."""
    generator, texts, truths = np.random.default_rng(seed), [], []
    for _ in range(n_documents):
        parts = [articles[at].strip() for at in generator.choice(len(articles), 5, replace=False)]
        if n_sentences:
            parts = [part[: np.append(sentence_starts(part), [len(part)] * n_sentences)[n_sentences]] for part in parts]
        parts = [part.strip() + "\n\n" for part in parts]
        texts.append("".join(parts)), truths.append(np.cumsum([0, *map(len, parts[:-1])]))
    return texts, truths


def mean_pk(passages, texts, truths):
    found = passages.groupby("document")["start"]
    return np.mean(
        [pk(truth, own, sentence_starts(text)) for truth, (_, own), text in zip(truths, found, texts, strict=True)]
    )


def report():
    bbc = pd.read_json(DATA / "text" / "bbc.jsonl.gz", lines=True).drop_duplicates("text").reset_index(drop=True)
    held = bbc[bbc.index % 5 == 0]
    lda = LDA(20, random_state=0).fit(Corpus.from_texts(bbc["text"].drop(held.index), chunk=0))
    by_section = [joined(own.tolist(), 20) for _, own in held.groupby("label")["text"]]
    tasks = [
        joined(held["text"].tolist(), 100),
        [list(itertools.chain(*part)) for part in zip(*by_section, strict=True)],
        joined(held["text"].tolist(), 100, n_sentences=5),
    ]

    def row(method):
        scores = [mean_pk(lda.segment(texts, method=method), texts, truths) for texts, truths in tasks]
        seconds, singles = timed(lambda: lda.segment(held["text"], method=method))
        whole = (singles["document"].value_counts() == 1).mean()
        return (
            method,
            *(f"{score:.3f}" for score in scores),
            f"{whole:.0%}",
            f"{1000 * seconds / len(held):.1f}",
            verdict(scores[0] <= 0.05) * (method == "cohesion"),
        )

    header = (
        "method",
        "Pk",
        "Pk, one section",
        "Pk, five sentences each",
        "single articles left whole",
        "ms an article",
        "Pk ≤ 0.05",
    )
    table("Five held-out BBC articles joined, 20 topics", header, map(row, ["cohesion", "hmm"]))
    articles = bbc["text"].tolist()
    many, one = alternate([lambda: lda.segment(articles), lambda: lda.segment(["\n\n".join(articles)])], 3)
    row = f"{len(articles):,}", f"{many:.1f}", f"{one:.1f}", f"{one / many:.2f}"
    table("Seconds to segment the same text", ["articles", "apart", "as one document", "ratio"], [row])
