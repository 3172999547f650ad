"""`latentia corpus build`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from latentia.cli.options import Common, Input, Inputs, Text
from latentia.core.errors import InputError

app = App(name="corpus", help="Prepare a large collection once, for many fits.")


@app.command
def build(
    inputs: Inputs,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    text: Text = Text(),
    json: bool = False,
    quiet: Annotated[bool, Parameter(alias="-q")] = False,
    threads: int = -1,
    reading: Input = Input(),
) -> None:
    """Read and prepare documents, and store them in a file that `topics fit` opens at once.

    Example: latentia corpus build articles.jsonl.gz --min-df 20 -o articles.corpus

    Parameters
    ----------
    inputs
        Documents in any form that `topics fit` reads.
    output
        The corpus file to write.
    json
        Print the result as one JSON object.
    quiet
        Show no progress.
    threads
        How many cores to use; by default all. The result is the same for any number.
    """
    from latentia.cli import word_lists
    from latentia.cli.files import open_output, read_input
    from latentia.cli.terminal import Terminal
    from latentia.io.archive import is_archive
    from latentia.text.prepared import Prepared
    from latentia.text.stored import is_corpus_file, save_corpus

    if output.is_dir():
        raise InputError(f"{output}: is a folder, and a corpus is one file. Name it, as in -o {output / 'all.corpus'}.")
    if is_archive(output) and not is_corpus_file(output):
        raise InputError(f"{output}: is a model, and the corpus would replace it. Choose another name with -o.")
    with (
        Terminal(Common(json=json, quiet=quiet)).speaking() as terminal,
        open_output(output.parent, [output.name], inputs),
    ):
        options = word_lists.options_of(text, threads)
        terminal.note("Reading the input.")
        documents = read_input(inputs, reading)
        terminal.note(f"Finding the words of {len(documents.metadata):,} documents.")
        corpus = Prepared.learn(documents, options)
        corpus.require_tokens()
        save_corpus(corpus, output)
        terminal.summary(*corpus.describe(), "", f"Wrote {output}. Give it to `latentia topics fit` as the input.")
        sizes = {"n_tokens": len(corpus.tokens.words), "n_words": len(corpus.tokens.vocabulary)}
        terminal.result({"n_documents": corpus.n_documents, **sizes, "notes": corpus.describe()})
