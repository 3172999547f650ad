"""How the command line spells the parameters that messages name."""

import shlex

# A flag is its keyword with dashes, except where scikit-learn has fixed another name for the keyword.
_FLAGS = {
    "alpha": "--smoothing",
    "client": "--scheduler",
    "doc_topic_prior": "--alpha",
    "edges": "--graph",
    "embeddings": "--embed",
    "extra_stop_words": "--stop-words",
    "forbidden": "--forbid",
    "max_iter": "--iterations",
    "min_samples_leaf": "--min-leaf",
    "n_blocks": "--blocks",
    "n_chains": "--chains",
    "n_clusters": "-k",
    "n_components": "-k",
    "n_init": "--starts",
    "n_jobs": "--threads",
    "n_samples": "-n",
    "random_state": "--seed",
    "required": "--require",
    "sample_weight": "--weights",
    "tol": "--tolerance",
    "topic_word_prior": "--beta",
}


def as_flag(name: str, value: object) -> str:
    """Return a keyword and its value as they are typed in a shell."""
    flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return f"{flag} {shlex.quote(str(value))}"
