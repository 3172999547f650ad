"""The drawing of the tree of topics."""

import numpy as np

from latentia.report.charts import BLUE, GREY, INK, RULE
from latentia.report.drawing import Drawing, Label, Shape, Stroke, text_width
from latentia.topics.analysis.study import Study

_ROW, _TOP, _BRANCHES = 18, 44, 260  # pixels


def tree_drawing(study: Study) -> Drawing | None:
    """Draw a row for each topic, with branches that join further to the right the less alike they are."""
    if len(study.tree) < 2:
        return None
    order = study.tree[-1].first + study.tree[-1].second
    labels = [f"{study.label(topic)}  {topic}" for topic in order]
    left, bottom = max(map(text_width, labels)) + 10, _TOP + _ROW * (len(order) - 0.5)
    most = min(np.ceil(study.tree[0].likeness * 10 + 0.2) / 10, 1)
    least = min(np.floor(study.tree[-1].likeness * 10) / 10, most - 0.1)

    def across(likeness: float) -> float:
        return left + _BRANCHES * (most - likeness) / (most - least)

    shapes: list[Shape] = [Label(left + _BRANCHES / 2, 9, "likeness of words", GREY)]
    for tick in np.arange(least, most + 0.01, 0.1 if most - least < 0.65 else 0.2).tolist():
        shapes.append(Stroke(np.array([[across(tick), _TOP - 10], [across(tick), bottom]]), RULE, 1))
        shapes.append(Label(across(tick), _TOP - 18, f"{tick:.1f}", GREY))
    tips = {}  # where the branch that starts with each topic ends
    for row, (topic, label) in enumerate(zip(order, labels, strict=True)):
        tips[topic] = left, _TOP + _ROW * float(row)
        shapes.append(Label(left - 6, tips[topic][1], label, GREY if topic in study.flags else INK, anchor="end"))
    for join in study.tree:
        upper, lower, x = tips[join.first[0]], tips[join.second[0]], across(join.likeness)
        shapes.append(Stroke(np.array([upper, (x, upper[1]), (x, lower[1]), lower]), BLUE, 1.4))
        tips[join.first[0]] = x, (upper[1] + lower[1]) / 2
    return Drawing("tree", "Tree of topics by likeness", left + _BRANCHES + 14, bottom + 4, shapes)
