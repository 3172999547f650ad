"""What `topics segment` does: read, cut, save and say."""

from pathlib import Path

import pandas as pd

from latentia.cli.files import open_output, reading_of
from latentia.cli.options import REPORT, Common, Input
from latentia.cli.terminal import Terminal, aligned
from latentia.core.threads import resolve_threads
from latentia.io.archive import MODEL_FILE
from latentia.io.table import find_column
from latentia.io.tidy import beside, cell_text, write_csv
from latentia.loading import load_kind
from latentia.text.prepared import with_ids
from latentia.text.readers import read_documents
from latentia.topics.segmentation import Segments, segment
from latentia.wording import counted, shorten

_TABLE, _OTHER_PAGE = "passages.csv", "passages.html"
_SHOWN = 15


def _summary(table: pd.DataFrame, ids: list[str]) -> list[str]:
    whole = int((table["document"].value_counts() == 1).sum())
    rows = [
        [shorten(ids[row.document], 20), f"{row.start:,}", f"{row.end:,}", cell_text(row.top_topic), row.label]
        for row in table[:_SHOWN].itertuples()
    ]
    return [
        f"{counted(len(table), 'passage')} in {counted(len(ids), 'document')}; {whole:,} left whole (--penalty).",
        "",
        *aligned([["id", "start", "end", "topic", "words"], *rows]),
        *[f"and {len(table) - _SHOWN:,} more"] * (len(table) > _SHOWN),
    ]


def _json(found: Segments, ids: list[str]) -> dict[str, object]:
    table = found.table[["document", "start", "end", "n_sentences", "n_tokens", "top_topic", "label"]]
    passages = [
        {"id": ids[row["document"]], **row, "topics": shares}
        for row, shares in zip(table.to_dict("records"), found.shares.tolist(), strict=True)
    ]
    return {"n_documents": len(ids), "n_passages": len(passages), "passages": passages}


def run(path: Path, inputs: list[Path], method: str, penalty: float, common: Common, reading: Input) -> None:
    """Run `topics segment`."""
    model = load_kind(path, "topics")
    with Terminal(common).speaking() as terminal, open_output(common.output, [_TABLE, REPORT, _OTHER_PAGE], inputs):
        documents = with_ids(read_documents(inputs, reading_of(reading), model.corpus.text_column, by_line=False))
        found = segment(model, documents.content, method, penalty, resolve_threads(common.threads))
        ids = list(map(cell_text, documents.metadata[find_column(documents.metadata.columns, "id")]))
        terminal.summary(*documents.notes, *_summary(found.table, ids))
        if folder := common.output:
            from latentia.topics.report.segments import write_segments

            page = folder / (_OTHER_PAGE if (folder / MODEL_FILE).exists() else REPORT)  # a model keeps its report
            others = documents.metadata.iloc[found.table["document"]].reset_index(drop=True)
            write_csv(folder / _TABLE, beside(others, found.table))
            write_segments(model, found, ids, documents.name, page)
            terminal.summary("", f"Wrote {folder / _TABLE}.", f"Open the report: {page}")
        else:
            terminal.summary("", "Nothing was saved. Add -o FOLDER for a table, a plot and a coloured page.")
        terminal.result(_json(found, ids) if common.json else {})
