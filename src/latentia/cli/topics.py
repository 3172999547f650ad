"""The commands of `latentia topics` and `latentia demo`."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import (
    RUNNING,
    Common,
    Covariates,
    DateOrder,
    Embed,
    Input,
    Inputs,
    Scheduler,
    Text,
    compares,
    embeddings_of,
    keywords,
    parse_sizes,
)
from latentia.cli.runner import running
from latentia.core.errors import InputError
from latentia.io.ledger import MODEL_FILE, REPORT

if TYPE_CHECKING:
    from latentia.cli.chains import StudyCommand
    from latentia.text.prepared import Prepared

app = App(name="topics", help="Topic models of text.")

_MORE_SWEEPS = 1000  # that `resume` gives a finished chain

Data = Annotated[list[Path] | None, Parameter(consume_multiple=True)]


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class TopicFlags:
    k: Annotated[str, Parameter(name=["--topics", "-k"], allow_leading_hyphen=True)] = "20"
    """The number of topics; or several to compare, as 10,20,40 or 2..10. Default 20."""
    iterations: int | None = None
    """Sweeps over the corpus. By default, as many as the chain needs to converge."""
    alpha: float | None = None
    """The prior on a document's topics, per topic (MALLET's is the sum). By default it suits the corpus."""
    beta: float | None = None
    """The prior on a topic's words. By default it suits the corpus."""
    fixed_priors: bool = False
    """Keep alpha and beta as given, or else at 0.1 and 0.01, instead of learning them from there."""
    chains: int = 1
    """Run this many chains, and say how stable each topic is."""
    seed_words: tuple[str, ...] = ()
    """Anchor a topic, as "tax,budget" or "Money: tax*,interest rate". Repeat it, or name a file of such lines."""
    embed: Embed = None
    """Guide the topics by sentence vectors: an English encoder's, or name a Hugging Face model, folder or .npy file."""
    blocks: int | None = None
    """The side of the sampler's grid; 1 is the exact serial chain."""


@Parameter(name="*", group=Group("The report", sort_key=3))
@dataclass(frozen=True)
class Report:
    covariates: Covariates = None
    time: str | None = None
    """A column of years or dates: show how topics rise and fall."""
    by: str | None = None
    """A column of groups, or a number: test whether the topics differ by it."""
    unit: str | None = None
    """A column whose documents are not independent, such as the speaker."""
    numeric: str | None = None
    """Columns of --covariates or --by to take as numbers, as A,B. Their other cells are gaps."""
    categorical: str | None = None
    """Columns of --covariates or --by whose numbers are codes of groups, as A,B."""
    date_order: DateOrder = None
    decimal: Literal[".", ","] | None = None
    """The decimal sign in --covariates or --by, where a cell like 1,234 leaves it open."""
    missing: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Cells of --covariates or --by that stand for a gap, as NA,99."""
    names: tuple[str, ...] = ()
    """Name topics, as "0=War,3=Tax", or by a file of such lines, or by an edited topics.csv."""
    figures: Literal["svg", "png"] | None = None
    """Also save every figure as a file."""
    mallet: bool = False
    """Also write MALLET's state, doc-topics and topic-keys files."""
    token_topics: bool = False
    """Also write each token's distribution over topics."""


@Parameter(name="*", group=RUNNING)
@dataclass(frozen=True)
class Long:
    scheduler: Scheduler = None
    checkpoint_every: float | None = None
    """Seconds between checkpoints in the output folder. About a minute if not given."""


@contextlib.contextmanager
def _studying(
    inputs: Sequence[Path], report: Report, common: Common, long: Long, **claim: Any
) -> Iterator["StudyCommand"]:
    """Run a command that ends in a study."""
    from latentia.cli.chains import CHAIN_FILE, StudyCommand
    from latentia.cli.topic_names import topic_names
    from latentia.core.workers import connected
    from latentia.topics.mallet import FILES
    from latentia.topics.model import Questions
    from latentia.topics.result import table_names
    from latentia.topics.training.running import Execution

    if common.output is None and (report.mallet or report.token_topics):
        raise InputError("--mallet and --token-topics write files. Say where with -o FOLDER.")
    if common.output is None and long.checkpoint_every is not None and not long.scheduler:
        raise InputError("--checkpoint-every writes files. Say where with -o FOLDER.")
    questions = Questions(**{name: getattr(report, name) for name in Questions._fields})
    files = [CHAIN_FILE, *table_names(questions, compares=False)]
    if report.mallet:
        files += [f"mallet/{name}" for name in FILES]
    if report.token_topics:
        files.append("token_topics.csv")
    with (
        running(common, "topics", files, inputs, figures=report.figures, **claim) as run,
        connected(long.scheduler) as client,
    ):
        yield StudyCommand(
            run=run,
            execution=Execution(run.threads, run.terminal.watch, client, every=long.checkpoint_every),
            inputs=inputs,
            questions=questions,
            names=topic_names(report.names),
            mallet=report.mallet,
            token_topics=report.token_topics,
        )


def _fit(
    read: Callable[[], "Prepared"],
    inputs: Sequence[Path],
    flags: TopicFlags,
    report: Report,
    common: Common,
    long: Long,
) -> None:
    from latentia.cli.word_lists import seed_words
    from latentia.topics.covariates import ColumnTypes, CovariateRequest
    from latentia.topics.model import check_names
    from latentia.topics.sampler.priors import check_prior
    from latentia.topics.training import fitting
    from latentia.topics.training.chains import check_chains
    from latentia.topics.training.selection import fit_best

    sizes = [fitting.check_topics(k) for k in parse_sizes(flags.k) or ()]
    with _studying(inputs, report, common, long) as command:
        if compares(sizes):
            command.run.expect("comparison.csv")
        seeds, seeded_names = seed_words(flags.seed_words)
        command.names = seeded_names | check_names(command.names, sizes[0])
        settings = fitting.FitSettings(
            alpha=None if flags.alpha is None else check_prior(flags.alpha, "--alpha"),
            beta=None if flags.beta is None else check_prior(flags.beta, "--beta"),
            sweeps=None if flags.iterations is None else fitting.check_sweeps(flags.iterations),
            learn_priors=not flags.fixed_priors,
            n_blocks=flags.blocks,
            seed=command.run.seed,
            seed_words=seeds or None,
            covariates=CovariateRequest.of(report.covariates, ColumnTypes.of(command.questions)),
        )
        n_chains = check_chains(flags.chains)
        corpus = read()
        corpus.require_tokens()
        embeddings = embeddings_of(flags.embed)
        command.sample(corpus, functools.partial(fit_best, corpus, sizes, n_chains, settings, embeddings=embeddings))


@app.command(sort_key=0)
def fit(
    inputs: Inputs,
    /,
    *,
    model: TopicFlags = TopicFlags(),
    text: Text = Text(),
    report: Report = Report(),
    common: Common = Common(),
    long: Long = Long(),
    reading: Input = Input(),
) -> None:
    """Find the topics of a collection of documents.

    Example: latentia topics fit speeches.csv -k 10,20,40 --time year --by party -o out

    Parameters
    ----------
    inputs
        PDF, Word, HTML, Markdown, mail and text files, or a folder or zip of them; tables; counts; a corpus file.
    """
    from latentia.cli.word_lists import text_keywords
    from latentia.text.corpus import Corpus, unwrap

    options = keywords(reading) | text_keywords(text, common.threads)
    _fit(lambda: unwrap(Corpus.read(inputs, **options)), inputs, model, report, common, long)


def _names_own_table(report: Report, folder: Path, model: Path) -> bool:
    """Say whether the names come from this model's own topics.csv, which then stays as the user has edited it."""
    table = folder / "topics.csv"
    if not (table.is_file() and model.parent.is_dir() and model.parent.samefile(folder) and model.name == MODEL_FILE):
        return False
    return any(os.path.isfile(value) and table.samefile(value) for value in report.names)  # noqa: PTH113  # may be too long


@app.command(sort_key=1)
def resume(
    model: Path,
    /,
    *,
    iterations: int | None = None,
    merge: tuple[str, ...] = (),
    data: Data = None,
    report: Report = Report(),
    common: Common = Common(),
    long: Long = Long(),
    reading: Input = Input(),
) -> None:
    """Continue a saved chain, or a MALLET run, exactly where it stopped.

    Parameters
    ----------
    model
        A model file, a checkpoint, the folder that holds them, or a MALLET state file.
    iterations
        How many more sweeps to make. Default: to the end of a fit that was stopped, or else 1000.
    merge
        Merge topics first, as 3+7 or 3+7,1+2+9.
    data
        The input that the model was fitted on, for quotations and for the columns that were not saved.
    """
    from latentia.cli.chains import newest_chain
    from latentia.cli.saved_topics import apply_merge, check_reduced_report, restore_documents
    from latentia.io.archive import model_path
    from latentia.topics import mallet
    from latentia.topics.model import check_names
    from latentia.topics.result import table_names
    from latentia.topics.storage import load_model
    from latentia.topics.training import fitting

    fitting.check_sweeps(iterations or 0, least=0)
    path = model_path(model) if iterations == 0 else newest_chain(model)
    is_state = mallet.is_state(path)
    claim: dict[str, Any] = {"model": path, "same_model": iterations == 0 and not merge}
    if claim["same_model"] and common.output and _names_own_table(report, common.output, path):
        claim["kept"] = ["topics.csv"]
    with _studying([*(data or ()), *([path] if is_state else ())], report, common, long, **claim) as command:
        run = command.run
        command.inputs = data or ()
        command.resumed = path
        saved = mallet.read_state(path, run.seed, encoding=reading.encoding) if is_state else load_model(path)
        check_names(command.names, saved.n_topics)
        command.questions = command.questions.after(saved.questions)
        run.expect(*table_names(command.questions, bool(saved.trials)))
        if merge:
            saved = apply_merge(saved, merge, command, common.overwrite)
        if saved.has_chain or iterations != 0 or data or report.mallet or report.token_topics:
            saved = restore_documents(saved, command, reading)
        else:
            check_reduced_report(saved, command, common.overwrite)
        command.resume(saved, fitting.sweeps_left(saved, _MORE_SWEEPS) if iterations is None else iterations)


@app.command(name="report", sort_key=2)
def report_on(
    model: Path,
    /,
    *,
    merge: tuple[str, ...] = (),
    data: Data = None,
    report: Report = Report(),
    common: Common = Common(),
    reading: Input = Input(),
) -> None:
    """Report on a saved model or a MALLET run, with no more sampling.

    Parameters
    ----------
    model
        A model file, or a MALLET state file.
    merge
        Merge topics by adding their counts, as 3+7 or 3+7,1+2+9. Later topics move down.
    data
        The input that the model was fitted on, for quotations and for the columns that were not saved.
    """
    resume(model, iterations=0, merge=merge, data=data, report=report, common=common, reading=reading)


@app.command(sort_key=3)
def segment(
    model: Path,
    inputs: Inputs,
    /,
    *,
    method: Literal["cohesion", "hmm"] = "cohesion",
    penalty: float = 1,
    common: Common = Common(),
    reading: Input = Input(),
) -> None:
    """Cut documents into passages, where they change subject.

    Example: latentia topics segment out/model.latentia speech.txt -o passages

    Parameters
    ----------
    model
        A topic model.
    inputs
        Documents in any form that `fit` reads. A text file is one document, unless --format lines is given.
    method
        cohesion also finds a change of subject within a topic; hmm cuts only between topics. Default cohesion.
    penalty
        Above 1 gives fewer passages, and below 1 more. Default 1.
    """
    from latentia.io.archive import model_path
    from latentia.io.formats import Reading
    from latentia.loading import load_kind
    from latentia.text.prepared import with_ids
    from latentia.text.readers import read_documents
    from latentia.topics.analysis import segmentation
    from latentia.topics.result import PassagesResult

    saved = load_kind(model, "topics")
    files = ["passages.csv", "passages.png", "passages.svg", REPORT]
    with running(common, "topics", files, inputs, run="passages", model=model_path(model)) as run:
        found = read_documents(
            inputs, Reading.of(keywords(reading)), saved.outline.text_column, by_line=False, n_jobs=run.threads
        )
        documents = with_ids(found)
        segments = segmentation.segment(saved, documents.content, method, penalty, run.threads)
        run.finish(PassagesResult(saved, documents, segments))


def demo(*, common: Common = Common()) -> None:
    """Find the topics of Python's own documentation strings. Writes to latentia-demo unless -o is given."""
    from latentia.text import docstrings
    from latentia.text.preparation import Options
    from latentia.text.prepared import Prepared

    options = Options(extra_stop_words=docstrings.FILLER, min_df=3, min_length=3)
    common = replace(common, output=common.output or Path("latentia-demo"))
    _fit(lambda: Prepared.learn(docstrings.standard_library(), options), [], TopicFlags(), Report(), common, Long())
