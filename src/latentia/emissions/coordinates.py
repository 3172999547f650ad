"""The free parameters of one model's emissions as one vector, for standard errors.

The vector is 0 at the estimate, and has no units. A reference level is not in it, nor is a parameter at a boundary,
such as a probability of 0 or a variance at its floor; one that the classes share is in it once.
"""

from collections.abc import Callable

import numpy as np

from latentia.core.arrays import FloatArray, offsets_of
from latentia.emissions.base import EmissionParameters
from latentia.emissions.data import Data
from latentia.emissions.joint import JointEmission

_STEP = 1e-6


class EmissionCoordinates:
    """From the vector to the parameters, the derivatives by it, and the way back to what is reported."""

    def __init__(self, joint: JointEmission, parameters: EmissionParameters, sizes: FloatArray) -> None:
        """`sizes` are the rows in each class."""
        self.joint = joint
        self.parameters = parameters
        self.sizes = sizes
        masks = [emission.free_coordinates(parameters, sizes) for emission in joint.emissions]
        self._ends = offsets_of([len(mask) for mask in masks])[1:]
        free = np.vstack(masks)
        self._shared = np.zeros(len(free), bool)
        for emission, end in zip(joint.emissions, self._ends, strict=True):
            self._shared[end - emission.n_shared : end] = True
        free[self._shared] = free[self._shared].any(axis=1, keepdims=True) & (np.arange(len(sizes)) == 0)
        self._free = free  # (coordinates, classes); a shared one stands in the first class

    def __len__(self) -> int:
        return int(self._free.sum())

    def _move(self, steps: FloatArray) -> EmissionParameters:
        """Return the parameters after (coordinates, models, classes) steps."""
        tiled = {name: np.tile(array, steps.shape[1]) for name, array in self.parameters.items()}
        parts = np.split(steps.reshape(len(steps), -1), self._ends[:-1])
        moved: EmissionParameters = {}
        for emission, part in zip(self.joint.emissions, parts, strict=True):
            moved |= emission.moved(tiled, part)
        return moved

    def _vectors(self, derivatives: FloatArray) -> FloatArray:
        """Turn (anything, coordinates, classes) into (anything, free parameters)."""
        derivatives[:, self._shared, 0] = derivatives[:, self._shared].sum(axis=2)
        return derivatives[:, self._free]

    def moved(self, vectors: FloatArray) -> EmissionParameters:
        """Return the parameters at (models, free parameters), side by side as those of several starts are."""
        steps = np.zeros((len(vectors), *self._free.shape))
        steps[:, self._free] = vectors
        steps[:, self._shared] = steps[:, self._shared, :1]
        return self._move(steps.transpose(1, 0, 2))

    def gradient(self, statistics: FloatArray, parameters: EmissionParameters, alpha: float = 0.0) -> FloatArray:
        """Return the log-likelihood's (models, free parameters) derivatives, by Fisher's identity.

        `statistics` are the (statistics, models, classes) of an E step at these parameters.
        """
        flat = statistics.reshape(len(statistics), -1)
        pairs = zip(self.joint.emissions, self.joint.parts, strict=True)
        found = np.vstack([emission.gradient(flat[part], parameters, alpha) for emission, part in pairs])
        return self._vectors(found.reshape(len(found), *statistics.shape[1:]).transpose(1, 0, 2))

    def scores(self, data: Data, shares: FloatArray) -> FloatArray:
        """Return the (rows, free parameters) derivatives of each row's log-likelihood, given its posterior.

        It takes rows × coordinates × classes of memory, so give a large table in blocks.
        """
        scores = np.concatenate([emission.scores(data, self.parameters) for emission in self.joint.emissions], axis=1)
        scores *= shares[:, None]
        return self._vectors(scores)

    def jacobian(self, report: Callable[[EmissionParameters], FloatArray]) -> FloatArray:
        """Return the (estimates, classes, free parameters) derivatives of what `report` says of each class.

        `report` returns (estimates, classes). A class's column may depend only on that class's parameters, so one
        step of a coordinate in all classes gives the derivatives of them all.
        """
        still = np.zeros((len(self._free), 1, len(self.sizes)))
        estimates = report(self._move(still))
        jacobian = np.zeros((*estimates.shape, len(self)))
        places = np.cumsum(self._free).reshape(self._free.shape) - 1
        for coordinate in np.flatnonzero(self._free.any(axis=1)):
            steps = still.copy()
            steps[coordinate] = _STEP
            slopes = (report(self._move(steps)) - estimates) / _STEP
            if self._shared[coordinate]:
                jacobian[:, :, places[coordinate, 0]] = slopes
            else:
                classes = np.flatnonzero(self._free[coordinate])
                jacobian[:, classes, places[coordinate, classes]] = slopes[:, classes]
        return jacobian

    def item_jacobian(self) -> FloatArray:
        """Return the (estimates, free parameters) derivatives of the rows of `items.item_table`."""
        weights = self.sizes / self.sizes.sum()
        found = self.jacobian(lambda moved: np.vstack([item.values for item in self.joint.items(moved, weights)]))
        return found.reshape(found.shape[0] * found.shape[1], len(self))
