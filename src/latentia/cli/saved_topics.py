"""Giving a saved topic model back what its files do not keep, before a command reports on it or goes on."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from latentia.cli.chains import CHAIN_FILE, StudyCommand
from latentia.cli.options import Input, keywords
from latentia.core.errors import InputError
from latentia.io.formats import Reading
from latentia.io.ledger import MODEL_FILE
from latentia.io.table import name_list
from latentia.text.readers import read_documents
from latentia.text.stored import is_corpus_file, load_corpus
from latentia.topics import columns, merging
from latentia.topics.model import MissingChain, TopicModel
from latentia.topics.result import DOCUMENT_TABLE
from latentia.topics.storage import keep_earlier_columns, load_model
from latentia.wording import listed


def _continues(model: TopicModel, source: Path, folder: Path) -> bool:
    """Say whether a model is a folder's own, or an unfinished chain that went on from it."""
    if not source.parent.samefile(folder):
        return False
    if source.name in (MODEL_FILE, CHAIN_FILE):
        return True
    try:
        history = load_model(folder).commands
    except InputError:
        return False
    return bool(history) and model.commands[: len(history)] == history


def restore_documents(model: TopicModel, command: StudyCommand, reading: Input) -> TopicModel:
    """Return the model with the text and columns of --data. In its own folder, its table keeps its columns anyway."""
    model.require_chain()
    data, source = command.inputs, command.resumed
    folder, terminal = command.run.folder, command.run.terminal
    wanted = [*command.questions.columns, *name_list(reading.columns or ())]
    if len(data) == 1 and is_corpus_file(data[0]):
        model = columns.with_data(model, load_corpus(data[0]), wanted)
    elif data:
        documents = read_documents(
            data, Reading.of(keywords(reading)), model.outline.text_column, n_jobs=command.run.threads
        )
        model = columns.with_data(model, documents, wanted)
    model = columns.choose_columns(model, reading.columns, reading.ignore)
    columns.require_columns(model, command.questions)
    if folder is None or source is None:
        return model
    if columns.absent_columns(model) and _continues(model, source, folder.path):
        model = columns.with_table_columns(model, folder.path / DOCUMENT_TABLE)
    if absent := columns.absent_columns(model):
        remedy = "They are not in --data." if data else "Add --data INPUT to have them."
        terminal.warn(f"{DOCUMENT_TABLE} will lack columns that a model does not keep: {listed(absent, 5)}. {remedy}")
    if not data and model.outline.rules.from_text:
        terminal.note("A model holds no running text. Add --data INPUT to have the report quote passages.")
    if command.replaces_source():
        keep_earlier_columns(dataclasses.replace(model, questions=command.questions), source)
    return model


def check_reduced_report(model: TopicModel, command: StudyCommand, overwrite: bool) -> None:
    """Raise if a report without the chain would take the place of a chain, or of results that needed one."""
    folder = command.run.folder
    if folder is None or overwrite or not isinstance(model.chain, MissingChain):
        return
    for path in folder.path / DOCUMENT_TABLE, folder.path / CHAIN_FILE:
        if path.exists():
            raise InputError(
                f"{path}: would be lost, and cannot be made again, as {model.chain.describe()} "
                "For a report of the topics alone, choose another folder, or pass --overwrite."
            )


def apply_merge(model: TopicModel, merges: Sequence[str], command: StudyCommand, overwrite: bool) -> TopicModel:
    """Return the merged model. The numbers in --names are those before the merge, too."""
    into = merging.new_numbers(merges, model.n_topics)
    if command.replaces_source() and not overwrite:
        raise InputError(
            f"{command.resumed}: would be replaced by the merged model, and a merge cannot be undone. "
            "Choose another folder, or pass --overwrite."
        )
    merged = merging.merge_topics(model, into)
    command.names = merging.merged_names(command.names, into)
    command.run.terminal.summary(merging.describe_merge(into))
    return merged
