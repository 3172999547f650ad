"""`latentia corpus build`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from latentia.cli.options import Common, Input, Inputs, Text, keywords
from latentia.cli.runner import running
from latentia.report.result import PlainResult

app = App(name="corpus", help="Prepare a large collection once, for many fits.")


@app.command
def build(
    inputs: Inputs,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    text: Text = Text(),
    overwrite: bool = False,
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
    overwrite
        Replace a file of that name even if it is not a corpus.
    json
        Print the result as one JSON object.
    quiet
        Show no progress.
    threads
        How many cores to use; by default all. The result is the same for any number.
    """
    from latentia.cli.word_lists import text_keywords
    from latentia.io.archive import CORPUS
    from latentia.io.formats import Reading
    from latentia.io.single_file import output_file
    from latentia.text.preparation import Options
    from latentia.text.prepared import Prepared
    from latentia.text.readers import read_documents
    from latentia.text.stored import save_corpus

    with running(Common(json=json, quiet=quiet)) as run:
        with output_file(output, inputs, overwrite, CORPUS):
            options = Options(**text_keywords(text, threads))
            run.terminal.note("Reading the input.")
            documents = read_documents(inputs, Reading.of(keywords(reading)), n_jobs=threads)
            run.terminal.note(f"Finding the words of {len(documents.metadata):,} documents.")
            corpus = Prepared.learn(documents, options)
            corpus.require_tokens()
            save_corpus(corpus, output)
        as_json = {
            "n_documents": corpus.n_documents,
            "n_tokens": len(corpus.tokens.words),
            "n_words": len(corpus.tokens.vocabulary),
            "notes": corpus.describe(),
        }
        closing = f"Wrote {output}. Give it to `latentia topics fit` as the input."
        run.finish(PlainResult([*corpus.describe(), "", closing], as_json))
