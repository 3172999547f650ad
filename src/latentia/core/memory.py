"""Refusing a job that cannot fit, before it is started."""

import contextlib
from pathlib import Path

from latentia.core.errors import InputError

_ALWAYS_FINE = 200e6


class TooLarge(InputError):
    """A job needs more memory than there is."""


def memory_limit() -> int:
    """Return the machine's memory, or less where a container or `ulimit -v` holds this process to less."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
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
