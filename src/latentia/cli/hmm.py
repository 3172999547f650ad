"""The commands of `latentia hmm`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.emissions import CovarianceFlag, EmissionFlag, parse_emission
from latentia.cli.options import (
    Common,
    Covariates,
    DateOrder,
    Input,
    OneInput,
    Scheduler,
    Types,
    compares,
    keywords,
    name_list,
    parse_sizes,
)
from latentia.cli.runner import running
from latentia.core.errors import InputError
from latentia.io.ledger import MODEL_FILE, REPORT

app = App(name="hmm", help="Hidden Markov models of sequences.")


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class HMMFlags:
    k: Annotated[str | None, Parameter(name=["--n-states", "-k"], allow_leading_hyphen=True)] = None
    """The number of states; or several to compare, as 1..5. By default 1..4, or as many as there are labels."""
    emission: EmissionFlag = None
    covariance: CovarianceFlag = "auto"
    covariates: Covariates = None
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
    standard_errors: Annotated[bool | None, Parameter(negative="--no-standard-errors")] = None
    """Give every estimate a standard error. By default they have one, unless that would take long."""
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
    date_order: DateOrder = None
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


def _options(steps: Steps, reading: Input, types: Types) -> dict[str, Any]:
    roles = {"sequence": steps.sequence, "time": steps.time, "target": steps.target, "date_order": steps.date_order}
    return keywords(reading, types) | roles


@app.command(sort_key=0)
def fit(
    input: OneInput,
    /,
    *,
    model: HMMFlags = HMMFlags(),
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
    from latentia.core.workers import connected
    from latentia.data.dataset import Dataset
    from latentia.hmm.given.arrays import names_for
    from latentia.hmm.given.folder import is_folder_of_parameters, read_parameters
    from latentia.hmm.learning.fitting import HMMSettings
    from latentia.hmm.model import as_given
    from latentia.hmm.reading.files import read_source
    from latentia.hmm.result import HMMResult, describe_sequences, file_names
    from latentia.hmm.training import fit_hmm, training_data
    from latentia.hmm.waves import WAVES, is_panel
    from latentia.inference.em import spreading
    from latentia.loading import load_kind

    sizes, states, symbols = parse_sizes(model.k), name_list(steps.states), name_list(steps.symbols)
    for k in sizes or ():
        names_for(states, k, "states")
    if states and not model.init:
        sizes = [len(states)]
    files = file_names(bool(sizes) and compares(sizes), bool(steps.forecast), bool(model.covariates), steps.figures)
    with running(common, "hmm", files, [input], figures=steps.figures) as run:
        settings = HMMSettings(
            covariance=model.covariance,
            algorithm=model.algorithm,
            n_init=model.starts,
            max_iter=model.iterations,
            transition_prior=model.transition_prior,
            emission_prior=model.emission_prior,
            fixed=tuple(name_list(model.fixed) or ()),
            standard_errors=model.standard_errors,
            seed=run.seed,
        )
        source, given = read_source(Dataset(input, _options(steps, reading, types))), None
        if model.init and is_folder_of_parameters(model.init):
            given = read_parameters(model.init, source, symbols, steps.first_token, reading.encoding)
        elif model.init:
            given = as_given(load_kind(model.init, "hmm"))
        data = training_data(source, parse_emission(model.emission), given, covariates=model.covariates)
        if not (sizes or given or data.sequences.labels):
            run.expect("comparison.csv")
        if is_panel(data.sequences):
            run.expect(WAVES)
        run.terminal.summary(*describe_sequences(data.sequences))
        with connected(model.scheduler) as client, spreading(client):
            fitted = fit_hmm(data, sizes, settings, run.threads, run.terminal.watch)
        fitted = replace(fitted.named(states, symbols), command=run.command)
        forecast = fitted.forecast(data.sequences, steps.forecast).reset_index() if steps.forecast else None
        run.finish(HMMResult(fitted, data.sequences, run.threads, forecast))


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
    from latentia.data.dataset import Dataset
    from latentia.hmm.given.folder import find_file, is_folder_of_parameters, parameter_files, read_parameters
    from latentia.hmm.model import from_given
    from latentia.hmm.reading.files import read_source
    from latentia.hmm.result import Decoding, file_names
    from latentia.hmm.waves import WAVES, is_panel
    from latentia.io.archive import model_path
    from latentia.loading import load_kind

    is_folder = is_folder_of_parameters(model)
    saved = None if is_folder else load_kind(model, "hmm")
    tokens = input or (find_file(model, "token", "observation") if is_folder else None)
    if tokens is None:
        raise InputError(f"{model}: has no tokens.txt. Name the sequences to decode after it.")
    states, symbols = name_list(steps.states), name_list(steps.symbols)
    names = file_names(
        bool(saved and saved.comparison), bool(steps.forecast), bool(saved and saved.design), steps.figures
    )
    files = [MODEL_FILE, REPORT, *names]
    inputs = [tokens, *(parameter_files(model) if is_folder else ())]
    with running(common, "hmm", files, inputs, run="decoded", figures=steps.figures, model=model_path(model)) as run:
        dataset = Dataset(tokens, _options(steps, reading, types))
        source = read_source(dataset, saved.observed.schema.columns if saved else (), states=input is not None)
        if saved:
            decoder = saved.named(states, symbols)
        else:
            given = read_parameters(model, source, symbols, steps.first_token, reading.encoding)
            decoder = replace(from_given(given).named(states), name=model.absolute().name, command=run.command)
        sequences = decoder.read(source, steps.unknown)
        if is_panel(sequences):
            run.expect(WAVES)
        forecast = decoder.forecast(sequences, steps.forecast).reset_index() if steps.forecast else None
        result = Decoding(decoder, sequences, run.threads, forecast)
        _ = result.decoded  # an impossible sequence is refused before anything is saved
        run.finish(result)
