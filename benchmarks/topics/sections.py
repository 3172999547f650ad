"""Whether five topics are the five sections of the BBC's articles."""

import statistics

from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import DATA, table, verdict
from latentia import LDA, Corpus

SEEDS = range(5)


def report():
    def row(name, chunk):
        corpus = Corpus.read(DATA / "text" / "bbc.jsonl.gz", chunk=chunk)
        tops = (LDA(5, random_state=seed).fit(corpus).doc_topic_.argmax(axis=1) for seed in SEEDS)
        scores = [normalized_mutual_info_score(corpus.metadata["label"], top) for top in tops]
        mean = statistics.mean(scores)
        return name, f"{mean:.3f}", f"{min(scores):.3f} to {max(scores):.3f}", f"0.85, {verdict(mean >= 0.85)}"

    rows = map(row, ["passages, the default", "whole articles"], [100, 0])
    table(
        "NMI of each BBC article's top topic and its section, 5 topics",
        ["modelled as", "mean", "range", "target"],
        rows,
    )
