"""Refusing a job that cannot fit, before it is started."""

import os

from latentia.core.errors import InputError


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise if `job` needs more than this machine's memory, where the system says how much that is."""
    if not hasattr(os, "sysconf"):
        return
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if n_bytes > installed:
        raise InputError(
            f"{job} would need about {n_bytes / 1e9:,.0f} GB of memory, "
            f"and this machine has {installed / 1e9:,.0f} GB. {remedy}"
        )
