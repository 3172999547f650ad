"""`python -m benchmarks.topics [PART...]`"""

from benchmarks import harness
from benchmarks.topics import (
    commands,
    covariates,
    defaults,
    quality,
    scaling,
    segments,
    steps,
    sweeps,
    vectors,
    verdicts,
)

PARTS = {
    "sweeps": sweeps.report,
    "defaults": defaults.report,
    "quality": quality.report_defaults,
    "equal-quality": quality.report_time_to_quality,
    "sections": quality.report_sections,
    "effects": covariates.report_effects,
    "covariates": covariates.report_speed,
    "covariate-sweeps": covariates.report_sweeps,
    "vectors": vectors.report,
    "steps": steps.report,
    "segments": segments.segments,
    "verdicts": verdicts.report,
    "commands": commands.report,
    "scaling": scaling.report,
}

if __name__ == "__main__":
    harness.run(PARTS, [*defaults.PACKAGES, "lda"])
