"""The flags and help of `latentia topics` and `latentia demo`. The work is in `topics_work`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import RUNNING, Common, Input, Inputs, Scheduler, Text

app = App(name="topics", help="Topic models of text.")

Data = Annotated[list[Path] | None, Parameter(consume_multiple=True)]


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class Model:
    k: Annotated[str, Parameter(name=["--topics", "-k"], allow_leading_hyphen=True)] = "20"
    """The number of topics; or several to compare, as 10,20,40 or 2..10. Default 20."""
    iterations: int = 1000
    """Sweeps over the corpus. Default 1000."""
    alpha: float = 0.1
    """The prior on a document's topics, per topic (MALLET's is the sum). Default 0.1."""
    beta: float = 0.01
    """The prior on a topic's words. Default 0.01."""
    fixed_priors: bool = False
    """Keep alpha and beta as given, instead of learning them from there."""
    chains: int = 1
    """Run this many chains, and say how stable each topic is."""
    seed_words: tuple[str, ...] = ()
    """Anchor a topic, as "tax,budget" or "Money: tax,budget". Repeat it, or name a file with a topic a line."""
    blocks: int | None = None
    """The side of the sampler's grid; 1 is the exact serial chain."""


@Parameter(name="*", group=Group("The report", sort_key=3))
@dataclass(frozen=True)
class Report:
    time: str | None = None
    """A column of years or dates: show how topics rise and fall."""
    by: str | None = None
    """A column of groups: test whether their topics differ."""
    unit: str | None = None
    """A column whose documents are not independent, such as the speaker."""
    date_order: Literal["dmy", "mdy"] | None = None
    """How to read 01/02/2024, where no other date settles it."""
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


@app.command(sort_key=0)
def fit(
    inputs: Inputs,
    /,
    *,
    model: Model = Model(),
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
        Folders of text files, tables, JSON, text with a document a line, bag-of-words files, or a corpus file.
    """
    from latentia.cli import topics_work

    topics_work.fit(inputs, model, text, report, common, long, reading)


@app.command(sort_key=1)
def resume(
    model: Path,
    /,
    *,
    iterations: int | None = None,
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
        How many more sweeps to make. Default: those that a stopped fit had left, or else 1000.
    data
        The input that the model was fitted on, so that the report can quote it.
    """
    from latentia.cli import topics_work

    topics_work.resume(model, iterations, data, report, common, long, reading)


@app.command(name="report", sort_key=2)
def report_on(
    model: Path, /, *, data: Data = None, report: Report = Report(), common: Common = Common(), reading: Input = Input()
) -> None:
    """Report on a saved model or a MALLET run, with no more sampling.

    Parameters
    ----------
    model
        A model file, or a MALLET state file.
    data
        The input that the model was fitted on, so that the report can quote it.
    """
    resume(model, iterations=0, data=data, report=report, common=common, reading=reading)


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
    from latentia.cli import topics_segment

    topics_segment.run(model, inputs, method, penalty, common, reading)


def demo(*, common: Common = Common()) -> None:
    """Find the topics of Python's own documentation strings. Writes to latentia-demo unless -o is given."""
    from latentia.cli import topics_work

    topics_work.demo(replace(common, output=common.output or Path("latentia-demo")))
