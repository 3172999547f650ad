"""Names for the classes of a mixture, or the states of an HMM."""

import numpy as np

from latentia.data.frames import label_array
from latentia.emissions.data import Values


def class_labels(labels: Values, k: int, noun: str) -> Values:
    """Return the labels of the first classes, and then numbers or names for those that have none."""
    if len(labels) == k:
        return labels
    if labels.dtype.kind in "iuf":
        return np.append(labels, labels.max(initial=-1) + 1 + np.arange(k - len(labels)))
    taken = set(labels.tolist())
    names = (f"{noun} {number}" for number in range(len(labels), k))
    return label_array([*labels.tolist(), *(f"{name}*" if name in taken else name for name in names)])
