"""Sampling under a command: checkpoints, what Ctrl-C saves, and which saved chain a command goes on from."""

import dataclasses
import functools
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from latentia.cli.runner import Run
from latentia.core.signals import held_interrupt
from latentia.inference.loop import Interrupted
from latentia.io.ledger import MODEL_FILE
from latentia.io.output import discard_parts
from latentia.text.prepared import Prepared
from latentia.topics.model import Questions, TopicModel
from latentia.topics.storage import save_model
from latentia.topics.training import running
from latentia.wording import counted

_CHECKPOINT = re.compile(r"checkpoint(-\d+)?\.latentia")
_UNFINISHED = re.compile(r"(checkpoint|interrupted)(-\d+)?\.latentia")


def newest_chain(source: Path) -> Path:
    """Let an output folder stand for its model, or for an unfinished chain that is newer."""
    if not source.is_dir():
        return source
    found = [path for path in source.iterdir() if path.name == MODEL_FILE or _UNFINISHED.fullmatch(path.name)]
    return max(found, key=lambda path: path.stat().st_mtime_ns, default=source / MODEL_FILE)


@dataclasses.dataclass
class Sampling:
    """One command's chain, from its start or from the file that it is `resumed` from."""

    run: Run
    inputs: Sequence[Path]
    questions: Questions
    names: dict[int, str]
    resumed: Path | None = None
    _checkpoint: Path | None = None

    def sample(
        self, corpus: Prepared, sample: Callable[[running.Execution], TopicModel], how: running.Execution, goal: int
    ) -> TopicModel:
        """Return the model that `sample` makes by sweep `goal`. Ctrl-C saves what it has by then."""
        save = None
        if self.run.folder:
            self._checkpoint = self.run.folder.free_path("checkpoint*.latentia")  # another fit's is left whole
            if (own := self._resumed_here()) and _CHECKPOINT.fullmatch(own.name):
                discard_parts(own)
                self._checkpoint = own
            save = functools.partial(self._keep_checkpoint, self._checkpoint)
        try:
            return self.stamped(sample(dataclasses.replace(how, save=save)))
        except Interrupted as stop:
            stopped = self.stamped(stop.partial, f"  # stopped at sweep {stop.partial.sweeps}")
            self._keep_interrupted(stopped, goal, is_trial=stopped.corpus.n_documents < corpus.n_documents)
            raise

    def stamped(self, model: TopicModel, remark: str = "") -> TopicModel:
        """Return the model with this command's names and questions, and with the command in its history."""
        names = {topic: name for topic, name in self.names.items() if topic < model.n_topics}
        model = dataclasses.replace(model, questions=self.questions)
        return model.named(names).made_by(self.run.command + remark)

    def clear_away(self) -> None:
        """Remove the unfinished chains that a saved model has gone beyond."""
        for path in filter(None, (self._checkpoint, self._checkpoint and self._resumed_here())):
            path.unlink(missing_ok=True)

    def _resumed_here(self) -> Path | None:
        """Return the unfinished chain that is being continued, if it lies in the output folder."""
        path, folder = self.resumed, self.run.folder
        is_here = path and folder and path.is_file() and path.parent.samefile(folder.path)
        return path if path and is_here and _UNFINISHED.fullmatch(path.name) else None

    def _keep_checkpoint(self, path: Path, model: TopicModel) -> None:
        is_first = not path.exists()
        save_model(self.stamped(model, f"  # checkpoint at sweep {model.sweeps}"), path)
        if is_first:
            self.run.terminal.note(f"Keeping a checkpoint. If this run is killed: {self._going_on(path, model)}")

    def _going_on(self, path: Path, model: TopicModel, *flags: str, quotes: bool = True) -> str:
        data = ["--data", *map(str, self.inputs)] if self.inputs and model.corpus.texts and quotes else []
        return shlex.join(["latentia", "topics", "resume", str(path), *flags, *data, "-o", str(path.parent)])

    def _keep_interrupted(self, model: TopicModel, goal: int, is_trial: bool) -> None:
        terminal, folder = self.run.terminal, self.run.folder
        stopped = f"Stopped after {counted(model.sweeps, 'sweep')}."
        if folder is None:
            terminal.warn(f"{stopped} Nothing was saved, as there was no -o.")
            return
        with held_interrupt():
            save_model(model, folder.staging.new / MODEL_FILE)
            path = folder.keep_model()
            self.clear_away()
        assert path is not None
        command = self._going_on(path, model, "--iterations", str(max(goal - model.sweeps, 0)), quotes=not is_trial)
        terminal.warn(f"{stopped} The chain is saved. To go on: {command}")
        if is_trial:
            terminal.warn("It is one trial, without the held-out documents. For the whole comparison, fit again.")
