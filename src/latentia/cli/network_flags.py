"""The flags that the commands of `latentia network` share."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from latentia.cli.options import Common
from latentia.cli.runner import Run, running

if TYPE_CHECKING:
    from latentia.network.inference.evidence import Given
    from latentia.network.inference.sampling import SamplingSettings

Source = Annotated[str, Parameter(name="FILE")]
Repeated = Annotated[tuple[str, ...], Parameter(json_list=False)]
Version = Annotated[Literal["moral", "skeleton"] | None, Parameter(name="--as")]
Encoding = Annotated[str | None, Parameter(help="The file's text encoding, such as utf-8 or cp1252.")]


@Parameter(name="*", group=Group("Evidence", sort_key=1))
@dataclass(frozen=True)
class EvidenceFlags:
    given: Repeated = ()
    """An observation, as VAR=STATE, or a number for a variable that has bins. Repeat it for more."""
    do: Repeated = ()
    """An intervention, as VAR=STATE: the variable is set by force, whatever its causes are."""
    likelihood: Repeated = ()
    """Uncertain evidence: a weight for each state, as VAR=0.8,0.2."""
    evidence: Path | None = None
    """A file of observations in the UAI format."""
    max_memory: float = 4.0
    """The most gigabytes for exact inference. Default 4."""


@Parameter(name="*", group=Group("Sampling", sort_key=2))
@dataclass(frozen=True)
class SamplingFlags:
    samples: Annotated[int | None, Parameter(alias="-n")] = None
    """Draw so many. By default it runs until the standard errors are under the tolerance."""
    tolerance: float = 0.005
    """The standard error to reach. Default 0.005."""
    chains: int = 4
    """The number of Gibbs chains. Default 4."""
    start: Repeated = ()
    """A starting state for the chains, as VAR=STATE. Repeat it for more."""
    no_blocks: bool = False
    """Draw one variable at a time, even where zeros in the tables can trap a chain."""


def sampling_settings(run: Run, flags: SamplingFlags = SamplingFlags(), start: "Given" = None) -> "SamplingSettings":
    """Return what the samplers take."""
    from latentia.network.inference.sampling import SamplingSettings

    return SamplingSettings(
        n_samples=flags.samples,
        tol=flags.tolerance,
        n_chains=flags.chains,
        start=start,
        blocks=not flags.no_blocks,
        seed=run.seed,
        threads=run.threads,
    )


def files_of(source: str | None) -> list[Path]:
    """Return the file that an argument names, if it is one."""
    return [Path(source)] if source and os.path.isfile(source) else []  # noqa: PTH113 (a long graph is no valid name)


def asking(
    name: str, source: str, files: list[str], common: Common, **options: Any
) -> contextlib.AbstractContextManager[Run]:
    """Run a command that asks something of a network, which may be the output folder's own."""
    inputs = files_of(source)
    return running(common, "network", files, inputs, run=name, model=inputs[0] if inputs else None, **options)
