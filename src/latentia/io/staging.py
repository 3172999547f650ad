"""Publishing a run's files, so that a folder never holds files of two runs.

All files are first written into a hidden staging folder. Then a journal is put beside them, and from that moment
the run counts as saved: if the process is killed, the next run in the folder finishes these steps for it.

1. The earlier run's files move away, all but its model.
2. The new model takes the old one's place, in one step.
3. The other new files move in, and last the ledger.

So at every moment the folder shows one model, and only files that describe it.
"""

import contextlib
import errno
import json
import shutil
from pathlib import Path

from latentia.io.ledger import LEDGER, MODEL_FILE, Ledger, digest_of, read_files, write_ledger
from latentia.io.output import replacing, unwritable, write_text

STAGING = ".latentia-staging"
KEPT_ASIDE = ".latentia-earlier"
_JOURNAL = "journal.json"


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with source.open("rb") as old, replacing(target) as new:  # a subfolder is a link to another disk
            shutil.copyfileobj(old, new)
        source.unlink()


def _model_first(name: str) -> tuple[bool, str]:
    """Order the model, then what lies beside it under its name, and then the other files."""
    return not name.startswith(MODEL_FILE), name


class Staging:
    """The hidden folder of one run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._root = folder / STAGING
        self._old = self._root / "old"
        self.new = self._root / "new"  # where the run writes

    def names(self) -> list[str]:
        """Return the files that are staged."""
        found = (path.relative_to(self.new).as_posix() for path in self.new.rglob("*") if path.is_file())
        return sorted(found, key=_model_first)

    def rename(self, name: str, other: str) -> None:
        """Have a staged file published under another name."""
        _move(self.new / name, self.new / other)

    def publish(self, ledger: Ledger, outgoing: dict[str, str], kept_aside: list[str]) -> None:
        """Put the staged files in the place of the outgoing ones, which are given with their digests."""
        write_ledger(self._root / LEDGER, ledger)
        write_text(self._root / _JOURNAL, json.dumps({"outgoing": outgoing, "kept_aside": kept_aside}))
        self._follow_journal(outgoing, kept_aside)

    def recover(self) -> None:
        """Finish what a killed run was publishing, or else discard what it had staged."""
        if self._root.is_symlink():
            self._root.unlink()
        try:
            journal = json.loads((self._root / _JOURNAL).read_bytes())
            outgoing = read_files(journal["outgoing"])
            kept_aside = [name for name in outgoing if name in journal["kept_aside"]]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return self._discard()
        waiting = {name: digest for name, digest in outgoing.items() if self._is_waiting(name, digest)}
        try:
            return self._follow_journal(waiting, kept_aside)
        except OSError as error:
            raise unwritable(self._folder, error) from None

    def _is_waiting(self, name: str, digest: str) -> bool:
        """Say whether an outgoing file has yet to go. One that holds something else by now is new, or the user's."""
        path = self._folder / name
        has_gone = (self._old / name).exists() or (name == MODEL_FILE and not (self.new / name).exists())
        return not has_gone and path.resolve().is_relative_to(self._folder.resolve()) and digest_of(path) == digest

    def abandon(self) -> None:
        """Remove what was staged, unless it counts as saved."""
        if not (self._root / _JOURNAL).exists():
            self._discard()

    def _discard(self) -> None:
        with contextlib.suppress(OSError):
            (self._root / _JOURNAL).unlink()
        shutil.rmtree(self._root, ignore_errors=True)

    def _follow_journal(self, outgoing: dict[str, str], kept_aside: list[str]) -> None:
        incoming = self.names()
        self._replace_model(outgoing, has_model=MODEL_FILE in incoming)
        for name in incoming:
            if (self.new / name).exists() and not (self._folder / name).exists():
                _move(self.new / name, self._folder / name)
        for name in kept_aside:
            if (self._old / name).exists():
                _move(self._old / name, self._folder / KEPT_ASIDE / name)
        if (self._root / LEDGER).exists():
            _move(self._root / LEDGER, self._folder / LEDGER)
        for subfolder in {(self._folder / name).parent for name in outgoing} - {self._folder}:
            with contextlib.suppress(OSError):  # it still holds something
                subfolder.rmdir()
        self._discard()

    def _replace_model(self, outgoing: dict[str, str], has_model: bool) -> None:
        """Take steps 1 and 2. If a file cannot be moved, put the earlier run back as it was."""
        moved: list[str] = []
        name = MODEL_FILE
        try:
            for name in sorted(outgoing, key=_model_first, reverse=True):
                if name != MODEL_FILE or not has_model:
                    _move(self._folder / name, self._old / name)
                    moved.append(name)
            name = MODEL_FILE
            if has_model and (name in outgoing or not (self._folder / name).exists()):
                _move(self.new / name, self._folder / name)
        except OSError as error:
            (self._root / _JOURNAL).unlink()
            for earlier in reversed(moved):
                _move(self._old / earlier, self._folder / earlier)
            raise unwritable(self._folder / name, error) from None
