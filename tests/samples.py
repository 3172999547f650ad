"""Made-up corpora whose right answers are known."""

import numpy as np
import pandas as pd

from latentia import Corpus

THEMES = {
    "sea": ["ship", "harbour", "sail", "anchor", "tide", "mast", "crew", "voyage", "storm", "deck"],
    "farm": ["wheat", "barn", "plough", "harvest", "cattle", "field", "orchard", "tractor", "hay", "soil"],
    "music": ["violin", "melody", "chord", "piano", "rhythm", "choir", "tempo", "flute", "drum", "song"],
}


def themed_table(n_documents=90, length=30, seed=0):
    """Return documents on one theme each. The sea gives way to music over the years; farming stays."""
    generator, rows = np.random.default_rng(seed), []
    for number in range(n_documents):
        theme = "farm" if number % 3 == 0 else "sea" if number < n_documents / 2 else "music"
        words = generator.choice(THEMES[theme], length, p=np.arange(10, 0, -1) / 55)
        text = " ".join(f"The {first} and {second}." for first, second in words.reshape(-1, 2))
        rows.append({"id": f"d{number}", "year": 1900 + number, "theme": theme, "text": text})
    return pd.DataFrame(rows)


def generated_counts(n_topics, n_documents=600, n_words=400, length=80, alpha=0.1, beta=0.05, seed=0):
    """Return a document-term matrix drawn from LDA, with its θ and φ."""
    generator = np.random.default_rng(seed)
    phi = generator.dirichlet(np.full(n_words, beta), n_topics)
    theta = generator.dirichlet(np.zeros(n_topics) + alpha, n_documents)
    return np.array([generator.multinomial(length, row / row.sum()) for row in theta @ phi]), theta, phi


def worded_corpus(favour=1, habits=0.0, n_documents=300, n_writers=20, seed=0):
    """Return texts of two sides on three topics.

    The left writes more on topic 0, and says t0w5 `favour` times as often.
    Each writer is of one side, and has `habits` in the choice of words.
    """
    generator, writers = np.random.default_rng(seed), np.arange(n_documents) % n_writers
    rates = np.exp(generator.normal(0, habits / 2, (n_writers, 3, 20))) / np.arange(3, 23)
    rates[::2, 0, 5] *= favour
    rates /= rates.sum(axis=2, keepdims=True)
    shares = np.array([generator.dirichlet([0.2 if writer % 2 else 0.6, 0.3, 0.3]) for writer in writers])
    counts = generator.multinomial(30, (shares[:, :, None] * rates[writers]).reshape(n_documents, -1))
    vocabulary = [f"t{topic}w{word}" for topic in range(3) for word in range(20)]
    return Corpus.from_counts(
        counts, vocabulary, metadata={"side": np.where(writers % 2, "right", "left"), "writer": writers}
    )


def theme_of(words):
    """Return the theme that all these words belong to, or None."""
    return next((theme for theme, own in THEMES.items() if set(words) <= set(own)), None)


def blobs(k, size=60, width=2, spread=0.05, seed=0):
    """Return rows about k corners of a grid, and each row's corner."""
    generator, truth = np.random.default_rng(seed), np.repeat(np.arange(k), size)
    corners = np.zeros((k, width))
    corners[:, :2] = np.transpose(np.divmod(np.arange(k), int(np.ceil(np.sqrt(k)))))
    return corners[truth] + generator.normal(0, spread, (len(truth), width)), truth


def customers():
    """Return three kinds of customer, told apart by age and by visits, and not by income."""
    rows, truth = blobs(3, 20)
    return pd.DataFrame(
        {
            "id": np.arange(60) + 1,
            "region": ["None", "NA", "east"] * 20,
            "age": (30 + 30 * rows[:, 0]).round(1),
            "visits": (5 + 20 * rows[:, 1]).round(2),
            "income": np.random.default_rng(0).integers(20_000, 90_000, 60),
            "label": truth,
        }
    )


def shoppers():
    """Return a mixed table with a skewed column, codes, gaps and one wild age, and each row's kind of three."""
    generator = np.random.default_rng(0)
    kinds = np.arange(240) % 3
    channels = np.where(generator.random(240) < 0.9, kinds, generator.integers(3, size=240))
    table = pd.DataFrame(
        {
            "id": np.arange(240) + 70_001,
            "age": generator.normal(np.array([25, 45, 65])[kinds], 4).round(),
            "spend": generator.lognormal(np.array([3, 6, 4.5])[kinds], 0.5).round(2),
            "channel": np.array(["app", "shop", "phone"])[channels],
            "region": generator.integers(1, 5, 240),
        }
    )
    table.loc[7, "age"] = 999
    table.loc[[10, 11, 12], "spend"] = None
    table.loc[[20, 21, 22], "channel"] = None
    return table, kinds


def survey(n_rows=400, seed=0):
    """Return answers from two kinds of people, of whom 70% are of kind 0, with gaps, and each row's kind."""
    generator = np.random.default_rng(seed)
    kind = (generator.random(n_rows) < 0.3).astype(int)
    table = pd.DataFrame({"id": np.arange(n_rows) + 1})
    for name in "trust", "vote", "read":
        table[name] = np.where(generator.random(n_rows) < np.where(kind, 0.15, 0.9), "yes", "no")
    table["mood"] = np.array(["low", "fair", "good"])[generator.binomial(2, np.where(kind, 0.2, 0.7))]
    table["age"] = generator.normal(np.where(kind, 60, 35), 8).round(1)
    table["visits"] = generator.poisson(np.where(kind, 12, 3))
    table.loc[::17, "vote"] = table.loc[5::23, "age"] = np.nan
    return table, kind


SLOPES, OUTCOME_MEANS = np.array([[0, -0.3, -0.7], [0, 0.8, -0.5], [0, 0.4, 0.7]]), np.array([0, 1.0, -0.7])
PATTERNS = np.array([[1] * 8, [0] * 8, [1] * 4 + [0] * 4], bool)  # the items to which each class mostly says yes


def study(n_rows=1000, seed=0, sureness=0.8, weighted=False):
    """Return eight items from three classes, two covariates (`x`, `group`) and two outcomes, and each row's class.

    With `weighted`, the first class is sampled at a third of the others' rate, and the column `weight` undoes that.
    """
    generator = np.random.default_rng(seed)
    x, group = generator.normal(size=3 * n_rows), generator.integers(0, 2, 3 * n_rows)
    kind = (np.column_stack([x * 0 + 1, x, group]) @ SLOPES + generator.gumbel(size=(3 * n_rows, 3))).argmax(axis=1)
    rates = np.where(kind == 0, 1 / 3, 1) * generator.uniform(0.4, 1, 3 * n_rows) if weighted else np.ones(3 * n_rows)
    rows = np.flatnonzero(generator.random(3 * n_rows) < rates)[:n_rows]
    kind = kind[rows]
    answers = generator.random((len(rows), 8)) < np.where(PATTERNS, sureness, 1 - sureness)[kind]
    table = pd.DataFrame(answers.astype(int)).add_prefix("q").assign(x=x[rows], group=group[rows])
    table["income"] = generator.normal(OUTCOME_MEANS[kind], 1)
    table["member"] = np.where(generator.random(len(rows)) < np.array([0.5, 0.8, 0.1])[kind], "yes", "no")
    return table.assign(weight=1 / rates[rows]) if weighted else table, kind


def weather(n_days=120, seed=0):
    """Return two stations' days, in spells of 15 that are calm and stormy by turns."""
    generator, stormy = np.random.default_rng(seed), np.arange(2 * n_days) // 15 % 2
    return pd.DataFrame(
        {
            "station": np.repeat(["north", "south"], n_days),
            "day": np.tile(pd.date_range("2024-01-01", periods=n_days).strftime("%Y-%m-%d"), 2),
            "wind": generator.normal(10 + 20 * stormy, 3).round(1),
            "pressure": generator.normal(1020 - 25 * stormy, 4).round(1),
            "callouts": generator.poisson(2 + 12 * stormy),
        }
    )


def assert_same_fit(one, other):
    """Two topic models agree in every bit of their chains and their averages."""
    for name in "n_iter_", "assignments_", "doc_topic_prior_", "log_likelihood_", "trace_", "components_", "doc_topic_":
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)
    np.testing.assert_array_equal(one.doc_topic_interval(), other.doc_topic_interval())


def panel(n_people=150, n_waves=6, seed=0):
    """People who move from a low score to a high one more often when treated, and back more often under stress.

    The log odds of moving up are −2 + 1.2 × treated, and those of moving down −1.5 + 0.8 × stress.
    """
    generator = np.random.default_rng(seed)
    treated = generator.random(n_people) < 0.5
    stress = generator.normal(size=(n_people, n_waves)).round(2)
    states = np.zeros((n_people, n_waves), int)
    states[:, 0] = generator.random(n_people) < 0.3
    for wave in range(1, n_waves):
        before = states[:, wave - 1]
        log_odds = np.where(before, -1.5 + 0.8 * stress[:, wave - 1], -2 + 1.2 * treated)
        states[:, wave] = before ^ (generator.logistic(size=n_people) < log_odds)
    columns = {
        "person": np.repeat(np.arange(n_people), n_waves),
        "wave": np.tile(np.arange(1, n_waves + 1), n_people),
        "group": np.repeat(np.where(treated, "treated", "control"), n_waves),
        "stress": stress.ravel(),
        "score": generator.normal(10 + 3 * states, 1).ravel().round(3),
    }
    return pd.DataFrame(columns), states.ravel()
