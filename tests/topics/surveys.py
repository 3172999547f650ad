"""Made-up surveys of short answers, in which a treatment moves one topic's expected share by a known amount."""

import numpy as np
import pandas as pd

from latentia import Corpus

N_TOPICS, N_WORDS = 3, 300


def survey(seed, effect, n_units=None, n_answers=400, length=10):
    """Return a corpus, and the words' probabilities in the topic that gains `effect`.

    With units, the treatment is given to whole units, and each unit has its own mean shares.
    """
    generator = np.random.default_rng(seed)
    phi = generator.dirichlet(np.full(N_WORDS, 0.1), N_TOPICS)
    units = np.arange(n_answers) % (n_units or n_answers)
    treated = units % 2
    gaining = 0.2 + effect * (np.arange(units.max() + 1) % 2)
    means = np.column_stack([gaining, (1 - gaining) / 2, (1 - gaining) / 2])
    if n_units:
        means = np.array([generator.dirichlet(15 * mean) for mean in means])
    theta = np.array([generator.dirichlet(2 * mean + 1e-6) for mean in means[units]])
    answers = [[f"w{word}" for word in generator.choice(N_WORDS, length, p=row / row.sum())] for row in theta @ phi]
    columns = {
        "treatment": treated,
        "shuffled": generator.permutation(treated[: units.max() + 1])[units],
        "unit": units,
    }
    return Corpus.from_tokens(answers, metadata=pd.DataFrame(columns)), phi[0]


def gaining_topic(lda, truth):
    """Return the fitted topic that is most like the one which gains."""
    return int((np.sqrt(lda.components_) @ np.sqrt(truth[[int(word[1:]) for word in lda.vocabulary_]])).argmax())
