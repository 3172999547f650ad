"""How the command line spells the parameters that messages name."""

import shlex
from collections.abc import Sequence

from cyclopts import App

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
# A family's commands to which advice may send the user. Those that fit nothing anew come first.
_ADVISED = "query", "decode", "report", "fit", "resume"


def _flag(name: str) -> str:
    return _FLAGS.get(name, "--" + name.replace("_", "-"))


def as_flag(name: str, value: object) -> str:
    """Return a keyword and its value as they are typed in a shell."""
    flag = _flag(name)
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return f"{flag} {shlex.quote(str(value))}"


class CommandSpelling:
    """Spells parameters for one command. Advice never names a flag that it lacks, without the command that has it."""

    def __init__(self, app: App, command: Sequence[str]) -> None:
        self.family: str | None = None  # `apply` knows it only once it has opened the model
        self._app = app
        self._command = tuple(command)
        self._flags: dict[tuple[str, ...], set[str]] = {}

    def _flags_of(self, command: tuple[str, ...]) -> set[str]:
        if command not in self._flags:
            own = self._app
            for name in command:
                own = own[name]
            arguments = own.assemble_argument_collection(default_parameter=self._app.default_parameter)
            self._flags[command] = {flag for argument in arguments for flag in argument.names}
        return self._flags[command]

    def __call__(self, name: str, value: object, bare: bool) -> str:
        """Return the parameter as it is typed."""
        flag, typed = _flag(name), as_flag(name, value)
        if bare or flag in self._flags_of(self._command):
            return typed
        others = [(self.family, own) for own in _ADVISED if self.family and own in self._app[self.family]]
        for command in *others, ("corpus", "build"):
            if flag in self._flags_of(command):
                return f"`{' '.join(command)} {typed}`"
        return typed
