"""What `apply` does with a topic model."""

from pathlib import Path

from latentia.cli.files import open_output, read_input
from latentia.cli.options import Common, Input, Types
from latentia.cli.terminal import Terminal
from latentia.core.threads import resolve_threads
from latentia.io.tidy import cell_text, write_csv
from latentia.topics.inference import transform
from latentia.topics.model import TopicModel
from latentia.topics.rankings import spell, top_words
from latentia.topics.tables import document_table
from latentia.wording import shorten

APPLIED = "applied_topics.csv"
_SHOWN = 10


def apply(fitted: TopicModel, inputs: list[Path], common: Common, reading: Input, _: Types) -> None:
    """Give new documents their topic shares."""
    with Terminal(common).speaking() as terminal, open_output(common.output, [APPLIED], inputs):
        threads = resolve_threads(common.threads)
        corpus = fitted.corpus.alike(read_input(inputs, reading, fitted.corpus.text_column))
        corpus.require_tokens("Check that this is the right column, in the model's language.")
        if (known := len(corpus.tokens.words)) * 2 < sum(entry.n_tokens for entry in corpus.dropped):
            terminal.warn(f"Warning: the model knows only {known:,} of the tokens. Is this its kind of text?")
        shares, ids = transform(fitted, corpus, threads), list(map(cell_text, corpus.ids))
        if common.output:
            write_csv(common.output / APPLIED, document_table(corpus, shares))
        words = spell(fitted, top_words(fitted, 5))
        terminal.summary(*corpus.describe(), "", f"{'id':<24}  topic  share  words")
        for name, row, length in zip(ids[:_SHOWN], shares, corpus.lengths, strict=False):
            topic = int(row.argmax())
            found = f"{topic:>5}  {row[topic]:>5.0%}  {fitted.names.get(topic) or ' '.join(words[topic])}"
            terminal.summary(
                f"{shorten(' '.join(name.split()), 24):<24}  {found if length else '    -         no known word'}"
            )
        if len(ids) > _SHOWN:
            terminal.summary(f"and {len(ids) - _SHOWN:,} more")
        terminal.conclude_table(common.output, APPLIED)
        if common.json:
            sizes = {"n_documents": len(ids), "n_tokens": len(corpus.tokens.words)}
            terminal.result({**sizes, "ids": ids, "doc_topic": shares.tolist(), "notes": corpus.describe()})
