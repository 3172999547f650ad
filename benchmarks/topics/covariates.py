"""Covariates: whether planted effects are found as they are, and what a fit with them costs."""

import functools
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.harness import DATA, alternate, table, timed, verdict
from latentia import LDA, Corpus
from latentia.data.covariates import learn_design
from latentia.data.dataset import sheet_of
from latentia.text.corpus import unwrap
from latentia.topics.analysis.coherence import coherence
from tests.topics.surveys import N_TOPICS, gaining_topic, survey

SURVEYS, EFFECT, UNITS = 200, 0.25, 40
BLOG_TOPICS, BLOG_COVARIATES = 20, "rating,smooth(day)"
FASTER, DEARER = 5, 1.5  # than each peer; than a plain sweep


def _fit(corpus, covariates, seed):
    return LDA(N_TOPICS, covariates=covariates, random_state=seed, n_jobs=1, quiet=True).fit(corpus)


def _finds_any(lda, covariate, unit):
    return lda.effects(covariate, unit=unit)["q"].min() <= 0.05


def _one_survey(n_units, in_chain, seed):
    """Return the estimate, whether its interval covers, and whether none or a shuffled covariate makes a finding."""
    (corpus, truth), (without, _) = survey(seed, EFFECT, n_units), survey(SURVEYS + seed, 0, n_units)
    unit, covariates = n_units and "unit", "treatment" if in_chain else None
    lda = _fit(corpus, covariates, seed)
    effect = lda.effects("treatment", unit=unit).iloc[gaining_topic(lda, truth)]
    return (
        effect["estimate"],
        effect["low"] <= EFFECT <= effect["high"],
        _finds_any(_fit(without, covariates, seed), "treatment", unit),
        _finds_any(_fit(corpus, "shuffled", seed) if in_chain else lda, "shuffled", unit),
    )


def _recovery(n_units, in_chain, n_surveys):
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(functools.partial(_one_survey, n_units, in_chain), range(n_surveys)))
    estimate, covered, *alarms = np.mean(found, axis=0)
    is_met = abs(estimate / EFFECT - 1) <= 0.1 and 0.9 <= covered <= 0.99 and max(alarms) <= 0.08
    way = "in the chain" if in_chain else "with the topics held fixed"
    return way, n_units or "", f"{estimate:.3f}", *(f"{rate:.1%}" for rate in (covered, *alarms)), verdict(is_met)


def report_effects(n_surveys=SURVEYS):
    table(
        f"An effect of {EFFECT} on one of {N_TOPICS} topics, in {n_surveys} surveys of 400 answers of 10 words",
        ["λ is drawn", "units", "mean estimate", "95% interval covers", "finds one if none", "if shuffled", "target"],
        (_recovery(n_units, in_chain, n_surveys) for in_chain in (True, False) for n_units in (None, UNITS)),
    )
    print("\nThe target is an estimate within 10%, coverage of 90 to 99%, and false findings in at most 8%.")


def _latentia(corpus, threads):
    lda = LDA(BLOG_TOPICS, covariates=BLOG_COVARIATES, random_state=0, n_jobs=threads, quiet=True)
    seconds, _ = timed(lambda: lda.fit(corpus).effects())
    return seconds, lda.top_words(), lda.doc_topic_


def _topica(documents, matrix, threads):
    import topica

    model = topica.STM(BLOG_TOPICS, seed=0)
    seconds, _ = timed(lambda: model.fit(documents, matrix, num_threads=threads, progress=False))
    words = [[model.vocabulary[word] for word in np.argsort(row)[:-11:-1]] for row in np.asarray(model.topic_word)]
    return seconds, words, np.asarray(model.doc_topic)


def _tomotopy(documents, labels, threads):
    """It takes only categories, so the days come as months. It makes the 1,000 sweeps of the other benchmarks."""
    import tomotopy

    model = tomotopy.DMRModel(k=BLOG_TOPICS, seed=0)
    for words, own in zip(documents, labels, strict=True):
        model.add_doc(words, multi_metadata=own)
    seconds, _ = timed(lambda: model.train(1000, workers=threads))
    words = [[word for word, _ in model.get_topic_words(topic)] for topic in range(BLOG_TOPICS)]
    return seconds, words, np.array([document.get_topic_dist() for document in model.docs])


def _blog_fits(corpus, threads):
    tokens, columns = unwrap(corpus).tokens, corpus.metadata
    documents = [[tokens.vocabulary[word] for word in own] for own in np.split(tokens.words, tokens.offsets[1:-1])]
    design, values = learn_design(sheet_of(columns), BLOG_COVARIATES)
    labels = [[rating, f"month {day // 31}"] for rating, day in zip(columns["rating"], columns["day"], strict=True)]
    _latentia(corpus, threads)  # compiles
    fits = {
        "latentia, with its effects": _latentia(corpus, threads),
        "topica `STM`": _topica(documents, design.matrix(values)[:, 1:], threads),
        "tomotopy `DMRModel`": _tomotopy(documents, labels, threads),
    }
    own, ids = next(iter(fits.values()))[0], {word: place for place, word in enumerate(tokens.vocabulary)}
    is_liberal = (columns["rating"] == "Liberal").to_numpy()
    for name, (seconds, words, shares) in fits.items():
        npmi = coherence(np.array([[ids[word] for word in row] for row in words]), tokens, "npmi").mean()
        bush = shares[:, np.argmin([[*row, "bush"].index("bush") for row in words])]
        lean = f"{100 * (bush[is_liberal].mean() - bush[~is_liberal].mean()):+.1f}"
        against = (
            ("", "") if seconds == own else (f"{seconds / own:.1f}×", f"{FASTER}×, {verdict(seconds >= FASTER * own)}")
        )
        yield name, f"{seconds:.1f}", f"{npmi:.3f}", lean, *against


def _sweep_cost(name, corpus, k, covariates):
    """Time a chain's going on, draws of λ and samples included, and trace the arrays that it allocates."""
    chains = [
        LDA(k, covariates=own, max_iter=60, random_state=0, n_jobs=1, quiet=True).fit(corpus)
        for own in (None, covariates)
    ]
    plain, regressed = alternate([lambda lda=lda: lda.resume(100) for lda in chains], rounds=3)
    peaks = []
    for lda in chains:
        tracemalloc.start()
        lda.resume(10)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    costs = (f"{1e7 * seconds / corpus.n_tokens:.1f}" for seconds in (plain, regressed))
    target = f"{DEARER}×, {verdict(regressed <= DEARER * plain)}"
    return name, k, *costs, f"{regressed / plain:.2f}×", target, *(f"{peak:.1f}" for peak in peaks)


def report_speed():
    corpus = Corpus.read(DATA / "text" / "poliblog.jsonl.gz")
    table(
        f"Default fits of 5,000 blog posts, {BLOG_TOPICS} topics on {BLOG_COVARIATES}, two threads",
        ["library", "seconds", "NPMI", "points by which the Bush topic is liberal", "latentia is faster by", "target"],
        _blog_fits(corpus, 2),
    )


def report_sweeps():
    blogs = Corpus.read(DATA / "text" / "poliblog.jsonl.gz")
    titles = Corpus.read(DATA / "text" / "short" / "stackoverflow.csv.gz")
    table(
        "Nanoseconds a token and sweep on one thread, and the peak of memory in MB",
        ["corpus", "topics", "plain", "with covariates", "ratio", "target", "memory, plain", "with covariates"],
        (
            _sweep_cost(*case)
            for case in [
                ("blog posts", blogs, BLOG_TOPICS, BLOG_COVARIATES),
                ("blog posts", blogs, 100, BLOG_COVARIATES),
                ("short titles, on a number", titles, 20, "label"),
            ]
        ),
    )
