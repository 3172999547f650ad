"""What the `topics` commands do: read, sample, save and say."""

import contextlib
import dataclasses
import functools
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from latentia.cli import word_lists
from latentia.cli.checkpoints import checkpoint_path, newest_chain
from latentia.cli.files import open_output, read_input, reading_of, warn_of_leftovers
from latentia.cli.options import COMMAND_LINE, REPORT, Common, Input, Text, parse_sizes
from latentia.cli.terminal import Terminal
from latentia.cli.topics import Long, Model, Report
from latentia.cli.topics_apply import APPLIED
from latentia.cli.topics_summary import summarize
from latentia.core.errors import InputError
from latentia.core.random import resolve_seed
from latentia.core.signals import held_interrupt
from latentia.core.threads import resolve_threads
from latentia.core.workers import connected
from latentia.inference.loop import Interrupted
from latentia.io.archive import MODEL_FILE, model_path
from latentia.io.tidy import write_csv
from latentia.text import docstrings
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.readers import read_corpus
from latentia.text.stored import is_corpus_file, load_corpus
from latentia.topics import fitting, mallet, tables
from latentia.topics.diagnostics import check_chains
from latentia.topics.model import Questions, TopicModel, check_names
from latentia.topics.prevalence import read_design
from latentia.topics.report import write_report
from latentia.topics.running import Run
from latentia.topics.sampler.priors import check_prior
from latentia.topics.storage import load_model, save_model
from latentia.topics.study import Study, fit_best
from latentia.wording import counted

_TOKENS, _INTERRUPTED = "token_topics.csv", "interrupted.latentia"
_OUTPUTS = *tables.FILES, _TOKENS, APPLIED, "mallet/*", "figures/topic-*"
_TOKEN_SAMPLES = 20


@dataclasses.dataclass(frozen=True)
class _Job:
    """One run of a command."""

    report: Report
    common: Common
    terminal: Terminal
    run: Run
    names: dict[int, str]
    questions: Questions
    inputs: Sequence[Path]
    samples: bool = True  # False if the model is only reported on

    def carry_out(self, corpus: Prepared, sample: Callable[[Run], TopicModel], goal: int, resumed: Path | None) -> None:
        """Describe the corpus, sample until `goal` sweeps are done, then save and print what was found."""
        folder, design = self.common.output, read_design(corpus, self.questions)
        self.terminal.summary(*corpus.describe(), *design.notes)
        checkpoint = checkpoint_path(folder, resumed) if folder and self.samples else None
        save = functools.partial(self._checkpoint, checkpoint) if checkpoint else None
        try:
            model = self._stamp(sample(dataclasses.replace(self.run, save=save)))
        except Interrupted as stop:
            stopped = self._stamp(stop.partial, f"  # stopped by Ctrl-C at sweep {stop.partial.sweeps}")
            self._keep(stopped, goal, resumed, is_trial=stopped.corpus.n_documents < corpus.n_documents)
            if checkpoint:
                checkpoint.unlink(missing_ok=True)
            raise
        study = Study(model, design)
        if folder:
            same = resumed and resumed.parent.samefile(folder) and not self.samples
            with held_interrupt() as pressed:
                save_model(model, folder / MODEL_FILE)
                if checkpoint:
                    checkpoint.unlink(missing_ok=True)
            if pressed:
                raise KeyboardInterrupt
            self._write(study, folder)
            if not same:
                warn_of_leftovers(self.terminal, folder, _OUTPUTS)
        self.terminal.summary(*summarize(study))
        self.terminal.conclude(folder)
        self.terminal.result(study.as_json())

    def _stamp(self, model: TopicModel, remark: str = "") -> TopicModel:
        names = {topic: name for topic, name in self.names.items() if topic < model.n_topics}
        model = dataclasses.replace(model, questions=self.questions)
        return model.named(names).made_by(shlex.join(COMMAND_LINE.get()) + remark)

    def _checkpoint(self, path: Path, model: TopicModel) -> None:
        is_first = not path.exists()
        save_model(self._stamp(model, f"  # checkpoint at sweep {model.sweeps}"), path)
        if is_first:
            self.terminal.note(f"Keeping a checkpoint. If this run is killed: {self._going_on(path, model)}")

    def _going_on(self, path: Path, model: TopicModel, *flags: str, quotes: bool = True) -> str:
        data = ["--data", *map(str, self.inputs)] if self.inputs and model.corpus.texts and quotes else []
        return shlex.join(["latentia", "topics", "resume", str(path), *flags, *data, "-o", str(path.parent)])

    def _keep(self, model: TopicModel, goal: int, resumed: Path | None, is_trial: bool) -> None:
        """Save an interrupted chain, but never over a model that it does not continue."""
        stopped = f"Stopped after {counted(model.sweeps, 'sweep')}."
        if self.common.output is None:
            self.terminal.warn(f"{stopped} Nothing was saved, as there was no -o.")
            return
        path = self.common.output / MODEL_FILE
        if path.exists() and not (resumed and path.samefile(resumed)):
            path = path.with_name(_INTERRUPTED)
        with held_interrupt():
            save_model(model, path)
        command = self._going_on(path, model, "--iterations", str(max(goal - model.sweeps, 0)), quotes=not is_trial)
        self.terminal.warn(f"{stopped} The chain is saved. To go on: {command}")
        if is_trial:
            self.terminal.warn("It is one trial, without the held-out documents. For the whole comparison, fit again.")

    def _write(self, study: Study, folder: Path) -> None:
        model = study.model
        self.terminal.note("Writing the tables and the report.")
        for name, table in tables.study_tables(study):
            write_csv(folder / name, table)
        write_report(study, folder / REPORT, self.report.figures)
        if self.report.mallet:
            mallet.write_mallet(model, folder / "mallet")
        if self.report.token_topics:
            found = fitting.token_topics(model, np.arange(model.corpus.n_documents), _TOKEN_SAMPLES, self.run)
            write_csv(folder / _TOKENS, tables.token_table(model, found))


@contextlib.contextmanager
def _job(inputs: Sequence[Path], report: Report, common: Common, long: Long) -> Iterator[_Job]:
    if common.output is None and (report.figures or report.mallet or report.token_topics):
        raise InputError("--figures, --mallet and --token-topics write files. Say where with -o FOLDER.")
    if common.output is None and long.checkpoint_every is not None and not long.scheduler:
        raise InputError("--checkpoint-every writes files. Say where with -o FOLDER.")
    with Terminal(common).speaking() as terminal, connected(long.scheduler) as client:
        run = Run(resolve_threads(common.threads), terminal.watch, client, every=long.checkpoint_every)
        names = word_lists.topic_names(report.names)
        with open_output(common.output, [*tables.FILES, REPORT, _TOKENS], inputs):
            questions = Questions(report.time, report.by, report.unit, report.date_order)
            yield _Job(report, common, terminal, run, names, questions, inputs)


def _fit(job: _Job, read: Callable[[], Prepared], flags: Model) -> None:
    sizes = [fitting.check_topics(k) for k in parse_sizes(flags.k)]
    seeds, seeded_names = word_lists.seed_words(flags.seed_words)
    check_names(job.names, sizes[0])
    settings = fitting.Settings(
        check_prior(flags.alpha, "--alpha"),
        check_prior(flags.beta, "--beta"),
        fitting.check_sweeps(flags.iterations),
        not flags.fixed_priors,
        flags.blocks,
        resolve_seed(job.common.seed),
        seeds or None,
    )
    chains = check_chains(flags.chains)
    corpus = read()
    corpus.require_tokens()
    job = dataclasses.replace(job, names=seeded_names | job.names)
    job.carry_out(corpus, lambda run: fit_best(corpus, sizes, chains, settings, run), settings.sweeps, None)


def fit(
    inputs: list[Path], flags: Model, text: Text, report: Report, common: Common, long: Long, reading: Input
) -> None:
    """Run `topics fit`."""
    options = [word_lists.options_of(own, common.threads) for own in (text, Text())]
    with _job(inputs, report, common, long) as job:
        _fit(job, lambda: read_corpus(inputs, reading_of(reading), *options), flags)


def demo(common: Common) -> None:
    """Run `demo`."""
    with _job([], Report(), common, Long()) as job:
        options = Options(extra_stop_words=docstrings.FILLER, min_df=3, min_length=3, chunk=Text().chunk)
        _fit(job, lambda: Prepared.learn(docstrings.standard_library(), options), Model())


def resume(
    path: Path, asked: int | None, data: list[Path] | None, report: Report, common: Common, long: Long, reading: Input
) -> None:
    """Run `topics resume` or, with no sweeps, `topics report`."""
    path = model_path(path) if asked == 0 else newest_chain(path)
    with _job(data or [], report, common, long) as job:
        fitting.check_sweeps(asked or 0, least=0)
        if mallet.is_state(path):
            model = mallet.read_state(path, resolve_seed(common.seed), encoding=reading.encoding)
        else:
            model = load_model(path)
        check_names(job.names, model.n_topics)
        sweeps = fitting.sweeps_left(model, fitting.Settings.sweeps) if asked is None else asked
        if model.pending and sweeps:
            job.terminal.note(f"Going on from {path}, at sweep {model.sweeps:,} of {model.pending.stops[-1]:,}.")
        job = dataclasses.replace(job, questions=job.questions.after(model.questions), samples=sweeps > 0)
        corpus = model.corpus
        if data and len(data) == 1 and is_corpus_file(data[0]):
            corpus = corpus.with_stored(load_corpus(data[0]), job.questions)
        elif data:
            corpus = corpus.with_source(read_input(data, reading, corpus.text_column), job.questions)
        elif common.output and corpus.rules.from_text:
            job.terminal.note("A model holds no running text. Add --data INPUT to have the report quote passages.")
        if sweeps and model.rivals:
            job.terminal.note("Only the first chain goes on, so the topics' stability is no longer known.")
        model = dataclasses.replace(model, corpus=corpus.with_columns(reading.columns, reading.ignore))
        job.carry_out(model.corpus, lambda run: fitting.resume(model, sweeps, run), model.sweeps + sweeps, path)
