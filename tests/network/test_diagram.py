import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from latentia.network.formats.notation import from_edges
from latentia.network.graph.layers import layered
from latentia.network.graph.separation import Graph
from latentia.network.report.diagram import draw_graph
from latentia.report.drawing import Box, Stroke


@pytest.mark.parametrize("seed", range(8))
def test_boxes_do_not_overlap_and_lines_pass_between_them(seed):
    generator, names = np.random.default_rng(seed), [f"variable {number**3}" for number in range(5 + 8 * seed)]
    edges = [pair for pair in itertools.combinations(names, 2) if generator.random() < 2.5 / len(names)]
    drawing = draw_graph(from_edges(edges, bool(seed % 2), names), None).drawing
    boxes = np.array([shape[:4] for shape in drawing.shapes if isinstance(shape, Box)])
    middles, halves = boxes[:, :2], boxes[:, 2:] / 2
    assert (abs(middles - middles[:, None]) < halves + halves[:, None]).all(axis=2).sum() == len(names)
    assert (middles > halves).all() and (middles + halves < [drawing.width, drawing.height]).all()
    points = np.vstack([shape.points for shape in drawing.shapes if isinstance(shape, Stroke) and shape.width])
    assert not (abs(points[:, None] - middles) < halves - 1).all(axis=2).any()


def random_graph(generator, size, chance):
    pairs = [pair for pair in itertools.combinations(range(size), 2) if generator.random() < chance]
    names = generator.permutation(size).tolist()
    return Graph(list(map(str, range(size))), [(names[one], names[other]) for one, other in pairs], True)


def crossings(part):
    places = {node: (rank, place) for rank, layer in enumerate(part.layers) for place, node in enumerate(layer)}
    links = [(places[upper], places[lower]) for route in part.routes for upper, lower in itertools.pairwise(route)]
    assert all(lower[0] == upper[0] + 1 for upper, lower in links)
    return sum(a[0] == c[0] and a < c and b > d for a, b in links for c, d in links)


@pytest.mark.parametrize("seed", range(12))
def test_layers_make_the_edges_as_short_as_a_linear_program_does(seed):
    graph = random_graph(np.random.default_rng(seed), 8 + 4 * seed, 3 / (8 + 4 * seed))
    parts = layered(graph)
    nodes = [node for part in parts for layer in part.layers for node in layer if node < len(graph.names)]
    routes = [route for part in parts for route in part.routes]
    assert sorted(nodes) == list(range(len(graph.names)))
    assert sorted((route[0], route[-1]) for route in routes) == sorted(graph.edges)
    parents, children = np.eye(len(graph.names))[np.transpose(graph.edges)]
    least = linprog((children - parents).sum(axis=0), parents - children, -np.ones(len(routes))).fun
    assert sum(len(route) - 1 for route in routes) == pytest.approx(least)
    assert parts == layered(graph)


def test_trees_and_grids_have_no_crossing():
    generator = np.random.default_rng(0)
    tree = [(generator.integers(node), node) for node in range(1, 80)]
    grid = [(f"{i} {j}", f"{i + down} {j + 1 - down}") for i in range(6) for j in range(6) for down in (0, 1)]
    for edges, directed in (tree, True), (tree, False), (grid, True):
        (part,) = layered(from_edges(edges, directed).graph)
        assert crossings(part) == 0


def test_two_parents_of_two_children_cross_once():
    (part,) = layered(from_edges("A->C, A->D, B->C, B->D").graph)
    assert crossings(part) == 1
