"""Refusing a job that cannot fit, before it is started."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from latentia.core.errors import InputError

_ALWAYS_FINE = 200e6
_MEMBERSHIP, _CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class TooLarge(InputError):
    """A job needs more memory than there is."""


def _limit_files() -> Iterator[Path]:
    """Yield the files that can limit this process's control group, or one above it, in either version of cgroups."""
    for line in _MEMBERSHIP.read_text("utf-8", "surrogateescape").splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in group, *group.parents:  # a container sees its own group as the top one
            if not controllers:
                yield _CONTROL_GROUPS / level / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CONTROL_GROUPS / "memory" / level / "memory.limit_in_bytes"


def memory_limit() -> int:
    """Return the machine's memory, or less where a container, a job scheduler or `ulimit -v` allows less."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError):  # only Linux has control groups
        for path in _limit_files():
            with contextlib.suppress(OSError, ValueError):  # no limit is written as "max"
                limits.append(int(path.read_text()))
    with contextlib.suppress(AttributeError):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def _gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.{0 if n_bytes >= 1e11 else 1}f} GB"


def require_memory(n_bytes: float, job: str, remedy: str, limit: float = 0, holder: str = "this machine") -> None:
    """Raise if `job` needs more than the limit, which is by default this process's."""
    if (limit or n_bytes > _ALWAYS_FINE) and n_bytes > (limit := limit or memory_limit()):
        raise TooLarge(
            f"{job} would need about {_gigabytes(n_bytes)} of memory, and {holder} has {_gigabytes(limit)}. {remedy}"
        )
