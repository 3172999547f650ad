"""The transition diagram: states on a circle, and an arrow for each likely move."""

import numpy as np

from latentia.hmm.model import HiddenMarkovModel
from latentia.report.charts import GREY, colour_of
from latentia.report.drawing import Box, Drawing, Label, Shape, arrow, caption, curve, text_width, tint
from latentia.wording import abridged

_MOST_STATES, _ALL_MOVES = 20, 5
_HEIGHT = 42  # of a state's box


def _chance(value: float) -> str:
    """Write a probability so that it is not rounded to 0 or 1."""
    digits = int(np.clip(0.01 - np.log10(max(min(value, 1 - value), 1e-12)), 1, 5)) + 1
    return f"{value:.{digits}f}" if 1e-6 < value < 1 - 1e-6 else f"{value:.0f}"


def transitions(model: HiddenMarkovModel) -> Drawing | None:
    """Return the diagram, unless there are too many states to read one. Of over five, each shows two ways out."""
    k = model.k
    moves = model.transition * ~np.eye(model.k, dtype=bool)
    if not 1 < k <= _MOST_STATES:
        return None
    names = abridged([name if model.labels else f"State {name}" for name in model.names], 14)
    stays = [f"stays {_chance(value)}" for value in model.transition.diagonal()]
    width = max(map(text_width, names + stays)) + 16
    radius = max(130, 0.2 * k * width)
    angles = 2 * np.pi * (np.arange(k) / k - (0.5 if k == 2 else 0.25))
    places = radius * np.column_stack([np.cos(angles), 0.85 * np.sin(angles)])
    margin = np.array([width / 2 + 30, 45])
    places += margin - places.min(axis=0)
    lines = list[Shape]()
    captions = list[Shape]()
    taken = list(places)
    for source, row in enumerate(moves):
        for target in np.argsort(-row, kind="stable")[: k if k <= _ALL_MOVES else 2]:
            if row[target] < max(0.02 * row.sum(), 1e-6):
                continue
            ends = places[[source, target]]
            across = (places[target] - places[source])[::-1] * [1, -1]
            points = curve(ends[0], ends.mean(axis=0) + 44 * across / np.hypot(*across), ends[1])
            points = points[(np.abs(points[:, None] - ends) > [width / 2 + 3, _HEIGHT / 2 + 3]).any(axis=2).all(axis=1)]
            if len(points) > 2:
                spots = points[[len(points) // 2, *range(len(points) // 5, 1 + 3 * len(points) // 4)]]
                room = np.abs((spots[:, None] - taken) / [2, 1]).max(axis=2).min(axis=1)
                taken.append(spots[np.minimum(room, 18).argmax()])
                lines += arrow(points, colour_of(source), 1 + 3.5 * row[target])
                captions += caption(taken[-1][0], taken[-1][1], _chance(row[target]))
    boxes: list[Shape] = []
    for state, (x, y) in enumerate(places.tolist()):
        boxes += [Box(x, y, width, _HEIGHT, tint(colour_of(state), 0.16), colour_of(state), 9)]
        boxes += [Label(x, y - 8, names[state], bold=True), Label(x, y + 9, stays[state], GREY, 11)]
    right, bottom = places.max(axis=0) + margin
    return Drawing("transitions", "Transitions", right, bottom, [*lines, *captions, *boxes])
