"""How often the verdicts on topics are right, on corpora whose truth is known."""

import time

import numpy as np

from benchmarks.harness import DATA, table, verdict
from latentia import LDA, Corpus
from latentia.text.corpus import unwrap
from latentia.topics.analysis.noise import beats_noise
from tests.samples import generated_counts, worded_corpus

TEXT = DATA / "text"
REAL = "gadarian.csv", "short/banking.csv.gz", "short/stackoverflow.csv.gz", "xquad_de.jsonl.gz", "bbc.jsonl.gz"


def shuffled(corpus, generator, n_documents):
    """Return some documents of a corpus, with their words dealt out again."""
    documents = [corpus.tokens(row) for row in generator.permutation(len(corpus))[:n_documents].tolist()]
    words = generator.permutation([word for document in documents for word in document])
    return Corpus.from_tokens([part.tolist() for part in np.split(words, np.cumsum(list(map(len, documents)))[:-1])])


def drawn(generator):
    """Return documents whose words all come from one distribution, flat or steep."""
    weights = np.arange(1, generator.choice([30, 300, 3000]) + 1.0) ** -generator.choice([0, 1, 1.5])
    lengths = generator.poisson(generator.choice([6, 20, 80]), generator.choice([60, 300, 600]))
    return Corpus.from_counts(generator.multinomial(lengths, weights / weights.sum()))


def noise_corpora(real, number, seed):
    generator = np.random.default_rng(seed)
    for at in range(number):
        yield drawn(generator) if at % 2 else shuffled(real[at // 2 % len(real)], generator, 350)


def stability_rows(real):
    fits = [
        LDA((2, 3, 5, 10)[at // 2 % 4], n_chains=3, random_state=at, quiet=True).fit(corpus)
        for at, corpus in enumerate(noise_corpora(real, 20, seed=0))
    ]
    n_stable = sum(lda.n_stable_ > 0 for lda in fits)
    yield "20 corpora of noise: those with a stable topic", n_stable, f"≤ 1, {verdict(n_stable <= 1)}"
    yield "the same, by an overlap of 0.7 alone", sum(lda.stability_.max() >= 0.7 for lda in fits), ""
    bbc = LDA(5, n_chains=3, random_state=0, quiet=True).fit(real[-1])
    yield "BBC at 5 topics: stable ones", bbc.n_stable_, f"5, {verdict(bbc.n_stable_ == 5)}"
    passed = sum(beats_noise(unwrap(corpus)) for corpus in noise_corpora(real, 200, seed=1))
    yield "200 further corpora of noise: those said to have topics", passed, ""


def noise_test_row(name, corpus):
    started = time.process_time()
    has_topics = beats_noise(unwrap(corpus))
    return name, "yes" if has_topics else "no", f"{1000 * (time.process_time() - started):.0f}"


def _share_of_fits(finds, n_fits=60):
    return f"{np.mean([finds(seed) for seed in range(n_fits)]):.0%}"


def relation_rows():
    def wording(unit=None, **options):
        def finds(seed):
            lda = LDA(3, max_iter=100, random_state=seed, quiet=True).fit(worded_corpus(seed=seed, **options))
            favoured = lda.wording("side", unit=unit).query("favoured")
            return "t0w5" in set(favoured["word"]) if "favour" in options else len(favoured) > 0

        return finds

    def together(seed):
        lda = LDA(8, max_iter=100, random_state=seed, quiet=True).fit(generated_counts(8, 300, 200, 20, seed=seed)[0])
        return lda.cooccurrence()["together"].any()

    yield "wording: one side says a word three times as often", "that word", _share_of_fits(wording(favour=3))
    yield "wording: the sides differ only in their topics' shares", "nothing", _share_of_fits(wording())
    habits = wording("writer", habits=2.0, n_writers=60)
    yield "wording: 60 writers have habits, and are the units", "nothing", _share_of_fits(habits)
    yield "topics that are drawn without regard to each other", "nothing", _share_of_fits(together)


def report():
    real = [Corpus.read(TEXT / name) for name in REAL]
    table("Stability against noise, 3 chains", ("case", "count", "target"), stability_rows(real))
    table("The test for topics on real corpora", ("corpus", "has topics", "ms"), map(noise_test_row, REAL, real))
    table("Wording and co-occurrence, 60 made-up corpora each", ("case", "to find", "found"), relation_rows())
