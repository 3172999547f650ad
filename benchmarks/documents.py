"""Documents as people have them: `python -m benchmarks.documents [formats growth labels]`."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import DATA, alternate, run, table, timed, verdict
from latentia import LDA, Corpus
from tests.text.made import WRITERS, agreement, write_folder

N_FILES = 200


def _articles(n_articles):
    texts = pd.read_json(DATA / "text" / "bbc.jsonl.gz", lines=True)["text"]
    return texts.sample(n_articles, random_state=0).tolist()


def formats():
    def rows(root):
        texts = _articles(N_FILES)
        plain = Corpus.from_texts(texts)
        for suffix in WRITERS:
            folder = write_folder(root / suffix[1:], texts, suffix)
            seconds, corpus = timed(lambda folder=folder: Corpus.read(folder))
            share = agreement(plain, corpus)
            yield suffix, f"{seconds:.2f}", f"{share:.2%}", f"98%, {verdict(share >= 0.98)}"

    with tempfile.TemporaryDirectory() as root:
        header = ["format", "seconds", "tokens shared with the plain text", "target"]
        table(f"{N_FILES} BBC articles in each format", header, rows(Path(root)))


def _cost(folder):
    """Return the seconds, and the most megabytes that the main process allocates. A parser holds one file at a time."""
    (seconds,) = alternate([lambda: Corpus.read(folder)], rounds=3)
    tracemalloc.start()
    Corpus.read(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def growth():
    def rows(root):
        texts = _articles(10 * N_FILES)
        for suffix in WRITERS:
            few, many = (write_folder(root / f"{n}{suffix}", texts[:n], suffix) for n in (N_FILES, len(texts)))
            (short, small), (long, large) = _cost(few), _cost(many)
            is_met = long <= 12 * short and large <= 12 * small
            yield (
                suffix,
                f"{short:.2f}",
                f"{long:.2f}",
                f"{small:.1f}",
                f"{large:.1f}",
                f"at most 12 times, {verdict(is_met)}",
            )

    with tempfile.TemporaryDirectory() as root:
        header = ["format", "seconds", "at ten times the files", "peak MB", "at ten times the files", "target"]
        table(f"From a folder of {N_FILES} files to a corpus", header, rows(Path(root)))


def labels():
    def row(name, n_topics, target):
        corpus = Corpus.read(DATA / "text" / name)
        fits = (LDA(n_topics, random_state=seed, quiet=True).fit_transform(corpus) for seed in range(3))
        scores = [normalized_mutual_info_score(corpus.metadata["label"], np.argmax(shares, axis=1)) for shares in fits]
        return (
            name,
            n_topics,
            ", ".join(f"{score:.3f}" for score in scores),
            f"{target}, {verdict(min(scores) >= target)}",
        )

    cases = ("short/thucnews.csv.gz", 10, 0.55), ("bbc.jsonl.gz", 5, 0.85)
    table(
        "NMI of the default fit with the labels",
        ["corpus", "topics", "three seeds", "target"],
        (row(*case) for case in cases),
    )


if __name__ == "__main__":
    run({"formats": formats, "growth": growth, "labels": labels}, ["pypdfium2", "python-docx", "selectolax"])
