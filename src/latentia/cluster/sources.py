"""From a path to rows: whether it is a table of numbers or text, for a new model and for a saved one."""

from pathlib import Path

from latentia.cluster.features import Features, Rows, document_rows, learn_table, learn_text, table_rows
from latentia.data import columns as kinds
from latentia.data.columns import Typing, type_columns
from latentia.io.formats import TABLE_FORMATS, Reading, read_table
from latentia.io.table import find_column
from latentia.text.documents import from_table
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.readers import read_documents


def learn_rows(path: Path, reading: Reading, typing: Typing, options: Options, cosine: bool) -> tuple[Features, Rows]:
    """Read training rows. A table's text is clustered if it has no numbers, or under the cosine metric."""
    kind = reading.format_of(path)
    if path.is_dir() or reading.text_column or (kind not in TABLE_FORMATS if kind else cosine):
        return learn_text(Prepared.learn(read_documents([path], reading), options))
    table = read_table(path, reading)
    columns = type_columns(table, typing)
    found = {column.kind for column in columns}
    are_shares = find_column(table.cells.columns, "topic_0") is not None
    if kinds.TEXT in found and not are_shares and (cosine or kinds.NUMBER not in found) and not typing.numeric:
        ignored = [column.name for column in columns if column.kind == kinds.IGNORED]
        documents = from_table(table.cells.drop(columns=ignored), table.source, None, table.notes)
        return learn_text(Prepared.learn(documents._replace(name=path.name), options))
    return learn_table(table, columns, typing)


def read_rows(features: Features, path: Path, reading: Reading, typing: Typing) -> Rows:
    """Read rows for a fitted model."""
    if features.rules:
        return document_rows(features.rules, read_documents([path], reading, features.text_column))
    return table_rows(features, read_table(path, reading.like(features.names)), typing)
