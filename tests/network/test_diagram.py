import itertools

import numpy as np
import pytest

from latentia.network.formats.notation import from_edges
from latentia.network.report.diagram import draw_graph
from latentia.report.drawing import Box, Stroke


@pytest.mark.parametrize("seed", range(8))
def test_boxes_do_not_overlap_and_lines_pass_between_them(seed):
    generator, names = np.random.default_rng(seed), [f"variable {number**3}" for number in range(5 + 8 * seed)]
    edges = [pair for pair in itertools.combinations(names, 2) if generator.random() < 2.5 / len(names)]
    drawing = draw_graph(from_edges(edges, bool(seed % 2), names), None)
    boxes = np.array([shape[:4] for shape in drawing.shapes if isinstance(shape, Box)])
    middles, halves = boxes[:, :2], boxes[:, 2:] / 2
    assert (abs(middles - middles[:, None]) < halves + halves[:, None]).all(axis=2).sum() == len(names)
    assert (middles > halves).all() and (middles + halves < [drawing.width, drawing.height]).all()
    points = np.vstack([shape.points for shape in drawing.shapes if isinstance(shape, Stroke) and shape.width])
    assert not (abs(points[:, None] - middles) < halves - 1).all(axis=2).any()
