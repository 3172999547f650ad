"""Emissions in a model file."""

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import one_of
from latentia.emissions.base import EmissionParameters
from latentia.emissions.gaussian import STORED_SCALES
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import Observed
from latentia.emissions.registry import COVARIANCES
from latentia.io.archive import Archive

_ALWAYS_STORED = "probabilities", "means", "variances", "rates", "words"  # with no rows, if the model has none


def constant_arrays(joint: JointEmission) -> dict[str, FloatArray]:
    """Return what all classes share."""
    arrays: dict[str, FloatArray] = {STORED_SCALES: np.zeros((0, 3))}
    for emission in joint.emissions:
        arrays |= emission.stored_constants()
    return arrays


def parameter_arrays(parameters: EmissionParameters, k: int, prefix: str = "") -> dict[str, FloatArray]:
    """Return the parameters of k classes under the names that they are saved by."""
    arrays = dict.fromkeys(_ALWAYS_STORED, np.zeros((0, k))) | parameters
    return {prefix + name: array for name, array in arrays.items()}


def read_joint(archive: Archive, observed: Observed, covariance: str, n_words: int = 0) -> JointEmission:
    """Return the emissions of saved columns."""
    joint = JointEmission(observed, one_of(covariance, "the covariance", COVARIANCES), n_words)
    if not joint.emissions:
        raise ValueError("it emits nothing")
    for emission in joint.emissions:
        emission.read_constants(archive)
    return joint


def read_parameters(archive: Archive, joint: JointEmission, k: int, prefix: str = "") -> EmissionParameters:
    """Return saved parameters. Those with a prefix are bounds, which need not be a distribution."""
    parameters = {}
    for emission in joint.emissions:
        for name, (least, below) in emission.ranges.items():
            shape = emission.heights[name], k
            parameters[name] = archive.array(prefix + name, "f", shape, below, least).astype(float)
        if not prefix:
            emission.check_parameters(parameters)
    return parameters
