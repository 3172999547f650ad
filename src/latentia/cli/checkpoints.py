"""Which file a long fit keeps its checkpoint in, and which one it goes on from."""

import itertools
import re
from pathlib import Path

from latentia.io.archive import MODEL_FILE
from latentia.io.output import discard_parts

_NAME = re.compile(r"checkpoint(-\d+)?\.latentia")


def newest_chain(source: Path) -> Path:
    """Let an output folder stand for its model, or for a checkpoint that is newer."""
    if not source.is_dir():
        return source
    found = [path for path in source.iterdir() if path.name == MODEL_FILE or _NAME.fullmatch(path.name)]
    return max(found, key=lambda path: path.stat().st_mtime_ns, default=source / MODEL_FILE)


def checkpoint_path(folder: Path, resumed: Path | None) -> Path:
    """Return the checkpoint that is being resumed, or else a free name: another fit's checkpoint is left whole."""
    if resumed and _NAME.fullmatch(resumed.name) and resumed.is_file() and resumed.parent.samefile(folder):
        discard_parts(resumed)
        return resumed
    names = itertools.chain(["checkpoint.latentia"], (f"checkpoint-{number}.latentia" for number in itertools.count(2)))
    return next(folder / name for name in names if not (folder / name).exists())
