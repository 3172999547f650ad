"""The flags and help of `latentia hmm`. The work is in `hmm_work`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import Common, Input, OneInput, Scheduler, Types

app = App(name="hmm", help="Hidden Markov models of sequences.")


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class Model:
    k: Annotated[str | None, Parameter(name=["--n-states", "-k"], allow_leading_hyphen=True)] = None
    """The number of states; or several to compare, as 1..5. By default 1..4, or as many as there are labels."""
    emission: Literal["categorical", "gaussian", "poisson"] | None = None
    """By default words, and whole numbers with at most 10 values, are symbols, and other numbers Gaussian."""
    covariance: Literal["diag", "full"] = "diag"
    """Whether several Gaussian columns may be correlated within a state. Default diag."""
    algorithm: Literal["baum-welch", "viterbi"] = "baum-welch"
    """viterbi counts along the best path in place of taking expectations."""
    init: Path | None = None
    """Start from a saved model or a folder of parameters. Its zeros stay zero."""
    fixed: str | None = None
    """Keep these parts of --init, as start,transition,emission."""
    transition_prior: float | None = None
    """A count added to every transition. By default 0, and 0.001 where all states are labelled."""
    emission_prior: Annotated[float | None, Parameter(alias="--smoothing")] = None
    """A count added to every symbol; for numbers, so many average steps."""
    starts: int | None = None
    """The number of starts. By default up to 192, as the size of the data allows."""
    iterations: int = 5000
    """The most EM steps of one start. Default 5000."""
    scheduler: Scheduler = None


@Parameter(name="*", group=Group("Sequences, names and results", sort_key=2))
@dataclass(frozen=True)
class Steps:
    sequence: Annotated[str | None, Parameter(alias="--sequence-column")] = None
    """The column that tells the sequences apart."""
    time: str | None = None
    """Sort the steps by this column of numbers or dates."""
    date_order: Literal["dmy", "mdy"] | None = None
    """How to read 01/02/2024, where no other date settles it."""
    target: str | None = None
    """The column of known states. An empty cell is an unknown one."""
    states: str | None = None
    """Names for the states, as A,B,C."""
    symbols: str | None = None
    """Names for the symbols, as a,b,c."""
    first_token: Literal[0, 1] | None = None
    """Whether the tokens for a folder of parameters count from 0 or from 1, where they do not tell."""
    unknown: Literal["error", "missing", "guess"] | None = None
    """What to do with a symbol that the model lacks. By default a tagger guesses, and any other model stops."""
    forecast: int = 0
    """Also forecast so many steps after the last."""
    figures: Literal["svg", "png"] | None = None
    """Also save every figure as a file."""


@app.command(sort_key=0)
def fit(
    input: OneInput,
    /,
    *,
    model: Model = Model(),
    steps: Steps = Steps(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Find the hidden states of sequences.

    Example: latentia hmm fit earthquakes.csv -k 1..4 --emission poisson -o out

    Parameters
    ----------
    input
        A table with a row for each step; tokens, with an empty line between sequences; or FASTA.
    """
    from latentia.cli import hmm_work

    hmm_work.fit(input, model, steps, common, reading, types)


@app.command(sort_key=1)
def decode(
    model: Path,
    input: OneInput | None = None,
    /,
    *,
    steps: Steps = Steps(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Give each step its states' probabilities, and find the most probable path.

    Example: latentia hmm decode parameters --states Politics,Sports,Economics -o out

    Parameters
    ----------
    model
        A saved model, or a folder with prior.txt, transition.txt (row = from) and emission.txt (row = state).
    input
        The sequences. By default the folder's tokens.txt.
    """
    from latentia.cli import hmm_work

    hmm_work.decode(model, input, steps, common, reading, types)
