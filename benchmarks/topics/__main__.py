"""`python -m benchmarks.topics [PART...]`"""

from benchmarks import harness
from benchmarks.topics import (
    commands,
    covariates,
    defaults,
    scaling,
    sections,
    segments,
    steps,
    sweeps,
    vectors,
    verdicts,
)

PARTS = {
    "sweeps": sweeps.report,
    "defaults": defaults.report,
    "coherence": defaults.report_coherence,
    "sections": sections.report,
    "effects": covariates.report_effects,
    "covariates": covariates.report_speed,
    "covariate-sweeps": covariates.report_sweeps,
    "vectors": vectors.report,
    "steps": steps.report,
    "segments": segments.report,
    "verdicts": verdicts.report,
    "commands": commands.report,
    "scaling": scaling.report,
}

if __name__ == "__main__":
    harness.run(PARTS, [*defaults.PACKAGES, "lda"])
