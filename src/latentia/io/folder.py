"""An output folder: what a run may replace in it, and what becomes of an earlier run's files."""

import contextlib
import fnmatch
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.signals import held_interrupt
from latentia.io.ledger import FIT, LEDGER, MODEL_FILE, REPORT, Entry, digest_of, read_ledger, recorded_files
from latentia.io.locking import locked
from latentia.io.manifest import Label, read_label
from latentia.io.output import prepare_folder, require_closed, unwritable
from latentia.io.staging import KEPT_ASIDE, Staging
from latentia.io.unrecorded import infer_ledger
from latentia.wording import listed

FOREIGN = "is not on record as latentia's own"
CHANGED = "has been changed since latentia wrote it"


class Claim(NamedTuple):
    """What a run is going to do in a folder."""

    kind: str  # of its model
    files: Sequence[str]  # that it will write. A pattern, such as figures/*, is for names that are known only later
    inputs: Sequence[Path] = ()  # which are never replaced or removed
    run: str = FIT  # or a word such as "query", which goes before any of its names that the folder's fit has taken
    model: Path | None = None  # the saved model that it uses or continues
    same_model: bool = False  # it is a fit's run that only reports on that model again
    kept: Sequence[str] = ()  # files that stay as the user has changed them, in place of the run's own


def refusal(path: Path, why: str) -> InputError:
    """Word the refusal to replace a file."""
    return InputError(
        f"{path}: {why}, and the results would replace it. "
        f"Choose another place for them, or pass {parameter('overwrite', True)}."
    )


def refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    """Raise if a file that would be replaced is one of the inputs."""
    if _is_among(path, inputs):
        raise InputError(f"{path}: is an input, and the results would replace it. Choose another place for them.")


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return path.is_file() and any(other.is_file() and path.samefile(other) for other in others)


def _prefixed(name: str, prefix: str) -> str:
    return str(PurePosixPath(name).with_name(f"{prefix}_{PurePosixPath(name).name}"))


class OutputFolder:
    """A folder that one run holds. The run writes into `staging.new`, and then publishes."""

    def __init__(self, path: Path, claim: Claim, overwrite: bool) -> None:
        self.path = path
        self.staging = Staging(path)
        self.warnings: list[str] = []
        self._claim = claim
        self._overwrite = overwrite
        self._run = FIT if claim.run == FIT else f"{claim.kind} {claim.run}"
        self._model: Label | None = read_label(path / MODEL_FILE)
        self._uses_model = claim.model is not None and _is_among(path / MODEL_FILE, [claim.model])
        self._ledger = read_ledger(path / LEDGER)
        if self._model and self._model.format == 1 and not (path / LEDGER).exists():
            self._ledger = infer_ledger(path, self._model.kind)
        self._recorded = recorded_files(self._ledger)

    @property
    def is_beside_fit(self) -> bool:
        """Whether the folder has a model that this run must leave alone, with all its files."""
        own = self._ledger.get(self._run, Entry({}))
        return self._run != FIT and self._model is not None and MODEL_FILE not in own.files

    @property
    def has_new_model(self) -> bool:
        """Whether the run's model is saved nowhere else, so that stopping before it is written would lose work."""
        return not self._claim.same_model

    def _name_for(self, name: str) -> str:
        """Return the name under which a file is published."""
        if not self.is_beside_fit:
            return name
        if name == REPORT:
            return f"{self._claim.run}.html"
        owners = [entry for entry in self._ledger.values() if MODEL_FILE in entry.files]
        if owners:
            is_taken = any(name in entry.files for entry in owners)
        else:  # nothing records the fit's files, so any file may be one
            is_taken = name not in self._recorded and os.path.lexists(self.path / name)
        return _prefixed(name, self._claim.run) if is_taken else name

    def _protection(self, name: str) -> str:
        """Say why the file of this name must not be replaced, or nothing if it may."""
        path = self.path / name
        if not os.path.lexists(path):
            return ""
        if name == MODEL_FILE and self._model and self._model.kind != self._claim.kind:
            return f"is a model of another kind ({self._model.kind})"
        if name.startswith(MODEL_FILE) and self._is_left_behind(path):
            return f"holds the documents of a model that is no longer there as {MODEL_FILE}"
        if name.startswith(MODEL_FILE) and read_label(path) and (self._uses_model or name not in self._recorded):
            return ""
        if name not in self._recorded:
            return FOREIGN
        return "" if digest_of(path) == self._recorded[name] else CHANGED

    def _is_left_behind(self, path: Path) -> bool:
        """Say whether this is the chain of a model that the user has renamed or moved, and may still need it."""
        is_continued = self._claim.model is not None and _is_among(path, [self._claim.model])
        return self._model is None and path.name != MODEL_FILE and read_label(path) is not None and not is_continued

    def expect(self, *names: str) -> None:
        """Raise, before any work is done for them, unless files of these names can be written."""
        for pattern in names:
            if pattern in self._claim.kept or (self.is_beside_fit and pattern.startswith(MODEL_FILE)):
                continue
            matches = fnmatch.filter(self._recorded, pattern) if "*" in pattern else [pattern]
            for name in map(self._name_for, matches):
                path = self.path / name
                refuse_input(path, self._claim.inputs)
                if path.is_dir() or path.parent.is_file():
                    raise InputError(f"{path}: a folder or file of another kind is in the way. Choose another place.")
                if not self._overwrite and (why := self._protection(name)):
                    raise refusal(path, why)
                require_closed(path)
            if "/" in pattern and (subfolder := self.path / pattern.partition("/")[0]).is_file():
                raise InputError(f"{subfolder}: is a file, and the results need a folder of that name. Move it.")

    def free_path(self, pattern: str) -> Path:
        """Return the first path that nothing has yet, with nothing, -2, -3 and so on in the place of the star."""
        numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        paths = (self.path / pattern.replace("*", number, 1) for number in numbers)
        return next(path for path in paths if not os.path.lexists(path))

    def _settle_names(self) -> dict[str, str]:
        """Give each staged file its final name. One that the user has taken in the meantime stays the user's."""
        final = {}
        for staged in self.staging.names():
            name = self._name_for(staged)
            path = self.path / name
            if staged in self._claim.kept and path.exists():
                (self.staging.new / staged).unlink()
                continue
            why = "" if self._overwrite else self._protection(name)
            if path.is_dir() or _is_among(path, self._claim.inputs):
                why = "cannot be replaced"
            if why:
                name = self.free_path(_prefixed(name, "new*")).relative_to(self.path).as_posix()
                self.warnings.append(f"{path} {why}, and was left alone. The new file is {name}.")
            if name != staged:
                self.staging.rename(staged, name)
            final[staged] = name
        return final

    def _outdated_runs(self, names: Iterable[str]) -> list[str]:
        """Return the earlier runs that this one replaces, takes a file from, or leaves without their model."""
        replaces_model = self._run == FIT and not (self._uses_model and self._claim.same_model)
        return [
            run
            for run, entry in self._ledger.items()
            if run == self._run or not entry.files.keys().isdisjoint(names) or (replaces_model and entry.about_model)
        ]

    def _asks_about_fit(self) -> bool:
        """Say whether the run's model is the folder's own, or that model as its fit wrote it in another format."""
        fitted = [self.path / name for name in self._ledger.get(FIT, Entry({})).files]
        return self._uses_model or (self._claim.model is not None and _is_among(self._claim.model, fitted))

    def publish(self) -> dict[str, Path]:
        """Put the staged files in their places, and return those by the names under which they were staged."""
        final = self._settle_names()
        files = {name: digest_of(self.staging.new / name) for name in final.values()}
        outdated = self._outdated_runs(files)
        outgoing = {name: digest_of(self.path / name) for name in files if os.path.lexists(self.path / name)}
        changed, kept_aside = [], []
        for entry in map(self._ledger.__getitem__, outdated):
            for name, digest in entry.files.items():
                path = self.path / name
                if name in self._claim.kept:
                    files[name] = digest
                elif name not in files and path.exists():
                    is_inside = path.resolve().is_relative_to(self.path.resolve())
                    if is_inside and digest_of(path) == digest and not _is_among(path, self._claim.inputs):
                        outgoing[name] = digest
                    else:
                        changed.append(name)
                if name in outgoing and not entry.verified and name != MODEL_FILE:
                    kept_aside.append(name)
        ledger = {run: entry for run, entry in self._ledger.items() if run not in outdated}
        ledger[self._run] = Entry(files, about_model=self._run != FIT and self._asks_about_fit())
        try:
            self.staging.publish(ledger, outgoing, kept_aside)
        except InputError as error:
            saved = self.free_path("new_results*")
            self.staging.new.replace(saved)
            raise InputError(f"{error} The earlier files are as they were, and the new ones are in {saved}.") from None
        except OSError as error:
            raise InputError(f"{unwritable(self.path, error)} The next run here finishes saving this one.") from None
        if changed:
            self.warnings.append(f"Left from an earlier run, since you changed or used it: {listed(changed)}.")
        if kept_aside:
            self.warnings.append(
                f"Nothing recorded whether you had changed the earlier run's files, so they are kept in "
                f"{self.path / KEPT_ASIDE}. Delete that folder if you had not."
            )
        return {staged: self.path / name for staged, name in final.items()}

    def keep_model(self) -> Path | None:
        """After a failure or Ctrl-C, save a staged model under a name that replaces nothing, and return its path."""
        names = [name for name in self.staging.names() if name.startswith(MODEL_FILE)]
        if MODEL_FILE not in names:
            return None
        is_free = not any(os.path.lexists(self.path / name) for name in (*names, REPORT))
        kept = MODEL_FILE if is_free else self.free_path("interrupted*.latentia").name
        with held_interrupt():
            for name in reversed(names):
                (self.staging.new / name).replace(self.path / name.replace(MODEL_FILE, kept, 1))
        return self.path / kept


@contextlib.contextmanager
def output_folder(path: Path, claim: Claim, overwrite: bool) -> Iterator[OutputFolder]:
    """Hold a folder for one run, or raise if the run would destroy something. A new folder left empty goes."""
    is_new = not path.exists()
    prepare_folder(path)
    try:
        with locked(path):
            Staging(path).recover()
            folder = OutputFolder(path, claim, overwrite)
            folder.expect(*claim.files)
            try:
                yield folder
            finally:
                folder.staging.abandon()
    finally:
        if is_new:
            with contextlib.suppress(OSError):
                path.rmdir()
