"""A topic study under a command: checkpoints, what Ctrl-C saves, and which saved chain a command goes on from."""

import dataclasses
import functools
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from latentia.cli.runner import Run
from latentia.core.signals import held_interrupt
from latentia.data.design import Design
from latentia.inference.loop import Interrupted
from latentia.io.ledger import MODEL_FILE
from latentia.io.output import discard_parts
from latentia.text.prepared import Prepared
from latentia.topics.analysis.design import read_design
from latentia.topics.analysis.study import Study
from latentia.topics.archives import CHAIN_SUFFIX, chain_path
from latentia.topics.model import Questions, TopicModel
from latentia.topics.result import TopicResult
from latentia.topics.storage import save_checkpoint, save_model
from latentia.topics.training import fitting
from latentia.topics.training.running import Execution
from latentia.wording import counted

CHAIN_FILE = MODEL_FILE + CHAIN_SUFFIX
_CHECKPOINT = re.compile(r"checkpoint(-\d+)?\.latentia")
_UNFINISHED = re.compile(r"(checkpoint|interrupted)(-\d+)?\.latentia")


def _can_go_on(path: Path) -> bool:
    """Tell a folder's saved chains. A kill can leave one without its model file, and it opens by itself."""
    model = path.with_name(path.name.removesuffix(CHAIN_SUFFIX))
    if model != path and model.exists():
        return False
    return model.name == MODEL_FILE or bool(_UNFINISHED.fullmatch(model.name))


def newest_chain(source: Path) -> Path:
    """Let an output folder stand for its model, or for an unfinished chain that is newer."""
    if not source.is_dir():
        return source
    found = filter(_can_go_on, source.iterdir())
    return max(found, key=lambda path: path.stat().st_mtime_ns, default=source / MODEL_FILE)


@dataclasses.dataclass
class StudyCommand:
    """One command's chain, from its start or from the file that it is `resumed` from, and the study of it."""

    run: Run
    execution: Execution
    inputs: Sequence[Path]
    questions: Questions
    names: dict[int, str]
    mallet: bool
    token_topics: bool
    resumed: Path | None = None
    _checkpoint: Path | None = None

    def sample(self, corpus: Prepared, sample: Callable[[Execution], TopicModel], fitted: Design | None = None) -> None:
        """Study the model that `sample` makes. Ctrl-C saves what it has by then."""
        design = read_design(corpus, self.questions, fitted)
        self.run.terminal.summary(*corpus.describe(), *design.notes)
        save = None
        if self.run.folder:
            self._checkpoint = self.run.folder.free_path("checkpoint*.latentia")  # another fit's is left whole
            if (unfinished := self._resumed_here()) and _CHECKPOINT.fullmatch(unfinished.name):
                discard_parts(unfinished)
                self._checkpoint = unfinished
            save = functools.partial(self._keep_checkpoint, self._checkpoint)
        try:
            model = sample(dataclasses.replace(self.execution, save=save))
        except Interrupted as stop:
            stopped = self._stamped(stop.partial, f"  # stopped at sweep {stop.partial.sweeps}")
            self._keep_interrupted(stopped, is_trial=stopped.corpus.n_documents < corpus.n_documents)
            raise
        self._finish(Study(self._stamped(model), design, self.run.threads))
        self._clear_away()

    def resume(self, model: TopicModel, sweeps: int | None) -> None:
        """Study a saved model after so many more sweeps, or with None once it has converged."""
        terminal = self.run.terminal
        if sweeps == 0:
            study = Study.of(self._stamped(model), self.questions, self.run.threads)
            terminal.summary(*study.notes)
            self._finish(study)
            return
        if model.pending:
            goal = "" if model.pending.until_converged else f" of {model.pending.stops[-1]:,}"
            terminal.note(f"Going on from {self.resumed}, at sweep {model.sweeps:,}{goal}.")
        if model.other_chains:
            terminal.note("Only the first chain goes on, so the topics' stability is no longer known.")
        self.sample(model.corpus, functools.partial(fitting.resume, model, sweeps), model.plan.design)

    def _finish(self, study: Study) -> None:
        if self.run.folder:
            self.run.terminal.note("Writing the tables and the report.")
        self.run.finish(TopicResult(study, self.mallet, self.execution if self.token_topics else None))

    def _stamped(self, model: TopicModel, remark: str = "") -> TopicModel:
        """Return the model with this command's names and questions, and with the command in its history."""
        names = {topic: name for topic, name in self.names.items() if topic < model.n_topics}
        model = dataclasses.replace(model, questions=self.questions)
        return model.named(names).made_by(self.run.command + remark)

    def _clear_away(self) -> None:
        """Remove the unfinished chains that a saved model has gone beyond."""
        for path in filter(None, (self._checkpoint, self._resumed_here())):
            path.unlink(missing_ok=True)
        if unfinished := self._resumed_here():
            chain_path(unfinished).unlink(missing_ok=True)

    def replaces_source(self) -> bool:
        """Say whether the file that is continued lies in the output folder, under a name that the results reuse."""
        path, folder = self.resumed, self.run.folder
        return bool(path and folder and path.parent.samefile(folder.path) and _can_go_on(path))

    def _resumed_here(self) -> Path | None:
        """Return the unfinished chain that is being continued, if it lies in the output folder."""
        if self.resumed and self.replaces_source() and _UNFINISHED.match(self.resumed.name):
            return self.resumed
        return None

    def _keep_checkpoint(self, path: Path, model: TopicModel) -> None:
        is_first = not path.exists()
        save_checkpoint(self._stamped(model, f"  # checkpoint at sweep {model.sweeps}"), path)
        if is_first:
            self.run.terminal.note(f"Keeping a checkpoint. If this run is killed: {self._going_on(path, model)}")

    def _going_on(self, path: Path, model: TopicModel, *flags: str, with_data: bool = True) -> str:
        adds_something = model.corpus.texts or len(model.corpus.metadata.columns) > 1
        data = ["--data", *map(str, self.inputs)] if self.inputs and adds_something and with_data else []
        return shlex.join(["latentia", "topics", "resume", str(path), *flags, *data, "-o", str(path.parent)])

    def _keep_interrupted(self, model: TopicModel, is_trial: bool) -> None:
        terminal, folder = self.run.terminal, self.run.folder
        stopped = f"Stopped after {counted(model.sweeps, 'sweep')}."
        if folder is None:
            terminal.warn(f"{stopped} Nothing was saved, as there was no -o.")
            return
        with held_interrupt():
            save_model(model, folder.staging.new / MODEL_FILE)
            path = folder.keep_model()
            self._clear_away()
        assert path is not None
        left = fitting.sweeps_left(model, 0)
        flags = [] if left is None else ["--iterations", str(left)]
        command = self._going_on(path, model, *flags, with_data=not is_trial)
        terminal.warn(f"{stopped} The chain is saved. To go on: {command}")
        if is_trial:
            terminal.warn("It is one trial, without the held-out documents. For the whole comparison, fit again.")
