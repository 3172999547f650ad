"""Is a latent class study right? `python -m benchmarks.mixture_studies [coverage] [dependence] [three-step] [text]`."""

import time
import warnings

import numpy as np
import pandas as pd
import scipy.optimize
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import DATA, run, table, verdict
from latentia import Corpus, Dataset, NaiveBayesMixture
from latentia.mixture.sources import training_data
from tests.samples import OUTCOME_MEANS, PATTERNS, SLOPES, study

SURVEYS = 200
ITEMS = [f"q{at}" for at in range(8)]


def matching(classes, truth):
    """Return the fitted class of each true one."""
    return scipy.optimize.linear_sum_assignment(pd.crosstab(truth, classes).to_numpy(), maximize=True)[1]


def covered(rows, truth):
    return ((rows["low"] <= truth) & (truth <= rows["high"])).fillna(False).mean()


def one_survey(seed, shares, **design):
    """Return the share of each kind of interval that holds the truth."""
    answers, kind = study(seed=seed, **design)
    data = Dataset.from_frame(answers, weights="weight") if "weight" in answers else answers
    options = {"covariates": ["x", "group"], "outcomes": ["income", "member"], "n_init": 16, "quiet": True}
    model = NaiveBayesMixture(3, random_state=seed, n_jobs=1, **options).fit(data)
    fitted = matching(model.predict(answers), kind)
    true = np.argsort(fitted)
    items = model.item_table().query("level == '1'")
    slopes = model.coefficient_table(fitted[0]).query("term != '(intercept)'")
    outcomes = model.outcome_table()
    chances = np.where(PATTERNS, design["sureness"], 1 - design["sureness"])
    return (
        covered(items, chances[true].T.ravel()),
        covered(slopes, SLOPES[np.tile([1, 2], 2), true[slopes["class"]]]),
        covered(outcomes.query("outcome == 'income'"), OUTCOME_MEANS[true]),
        covered(outcomes.query("level == 'yes'"), np.array([0.5, 0.8, 0.1])[true]),
        covered(model.class_table(), shares[true]),
    )


def coverage():
    shares = np.bincount(study(300_000)[1]) / 300_000

    def row(name, **design):
        found = np.mean([one_survey(seed, shares, **design) for seed in range(SURVEYS)], axis=0)
        return name, *(f"{share:.1%}" for share in found), verdict(((found >= 0.92) & (found <= 0.98)).all())

    designs = {
        "1,000 rows; a class says yes 80% or 20% of the time": {"sureness": 0.8},
        "the same, with sampling weights": {"sureness": 0.8, "weighted": True},
        "2,000 rows, 72% or 28%": {"sureness": 0.72, "n_rows": 2000},
        "200 rows, 95% or 5%": {"sureness": 0.95, "n_rows": 200},
    }
    header = "survey", "items", "slopes", "outcome means", "outcome shares", "class weights", "92 to 98%"
    table(f"95% intervals that hold the truth, in {SURVEYS} surveys", header, (row(n, **d) for n, d in designs.items()))


def dependence():
    """In some rows, the second item copies the first."""

    def row(copied):
        named, others = 0, 0
        for seed in range(SURVEYS):
            answers = study(seed=seed)[0][ITEMS]
            answers["q1"] = answers["q1"].mask(np.random.default_rng(seed).random(1000) < copied, answers["q0"])
            pairs = NaiveBayesMixture(3, n_init=16, random_state=seed, n_jobs=1).fit(answers).residual_table()
            is_planted = (pairs["first"] == "q0") & (pairs["second"] == "q1")
            named += (pairs["dependent"] & is_planted).any()
            others += (pairs["dependent"] & ~is_planted).any()
        return f"{copied:.0%}", f"{named / SURVEYS:.1%}", f"{others / SURVEYS:.1%}"

    header = "rows that copy", "that pair is named", "another is"
    table(f"Bivariate residuals, in {SURVEYS} surveys of 1,000 rows", header, map(row, (0, 0.2, 0.35, 0.5)))


def three_step():
    from stepmix import StepMix

    def row(seed):
        answers = study(seed=seed)[0]
        ours = NaiveBayesMixture(3, outcomes=["income"], random_state=0).fit(answers[[*ITEMS, "income"]])
        options = {"n_steps": 3, "correction": "BCH", "assignment": "modal", "n_init": 5, "progress_bar": 0}
        peer = StepMix(3, measurement="binary", structural="gaussian_unit", random_state=0, **options)
        with warnings.catch_warnings(action="ignore"):
            peer.fit(answers[ITEMS], answers[["income"]])
        means = np.sort(ours.outcome_table()["estimate"]), np.sort(peer.get_parameters()["structural"]["means"][:, 0])
        gap = np.abs(means[0] - means[1]).max()
        return seed, *(", ".join(f"{mean:.4f}" for mean in own) for own in means), verdict(gap < 0.001)

    table(
        "Outcome means by the three-step method", ["survey", "latentia", "StepMix", "within 0.001"], map(row, range(3))
    )


def text():
    """Both get the same words, and as many classes as there are labels."""
    import topica

    def row(name):
        texts = pd.read_csv(DATA / "text" / "short" / f"{name}.csv.gz")
        counts = training_data(Corpus.from_texts(texts["text"])).rows.data.words
        filled = np.diff(counts.indptr) > 0
        counts, labels = counts[filled], texts["label"][filled]
        documents = [[f"w{word}" for word in np.repeat(own.indices, own.data.astype(int))] for own in counts]
        k = labels.nunique()
        NaiveBayesMixture(2, n_init=1).fit(counts[:50])
        started = time.process_time()
        ours = NaiveBayesMixture(k, random_state=0, n_jobs=1).fit(counts)
        between = time.process_time()
        peer = topica.GSDMM(k, seed=0)
        peer.fit(documents, iters=100, progress=False)
        seconds = between - started, time.process_time() - between
        scores = [normalized_mutual_info_score(labels, own) for own in (ours.predict(counts), peer.doc_cluster)]
        cells = *(f"{score:.3f}" for score in scores), *(f"{own:.1f}" for own in seconds)
        return name, k, ours.alpha_, *cells, verdict(scores[0] >= scores[1] - 0.01)

    header = "texts", "classes", "smoothing", "NMI", "GSDMM's", "seconds", "GSDMM's, 100 sweeps", "within 0.01"
    table("Mixtures of short texts", header, map(row, ("stackoverflow", "banking", "googlenews")))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run({"coverage": coverage, "dependence": dependence, "three-step": three_step, "text": text}, ["stepmix", "topica"])
