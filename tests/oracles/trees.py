"""ID3 and C4.5 by plain recursion over lists. A row is (values, label, weight), and None is a gap."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from scipy.stats import norm

TIE = 1e-9


@dataclass
class Node:
    counts: Counter
    column: int | None = None
    threshold: float | None = None
    children: dict = field(default_factory=dict)
    gains: dict = field(default_factory=dict)


def count(rows):
    counts = Counter()
    for _, label, weight in rows:
        counts[label] += weight
    return counts


def total(rows):
    return sum(weight for _, _, weight in rows)


def entropy(weights):
    return -sum(weight / sum(weights) * math.log2(weight / sum(weights)) for weight in weights if weight > 0)


def side(value, threshold):
    return value if threshold is None else value > threshold


def branches(rows, column, threshold):
    found = {}
    for row in rows:
        if row[0][column] is not None:
            found.setdefault(side(row[0][column], threshold), []).append(row)
    return dict(sorted(found.items()))


def share_out(rows, column, threshold):
    parts = branches(rows, column, threshold)
    known, gaps = sum(map(total, parts.values())), [row for row in rows if row[0][column] is None]
    return {key: part + [(x, y, weight * total(part) / known) for x, y, weight in gaps] for key, part in parts.items()}


def gain(rows, parts):
    known = [row for part in parts for row in part]
    after = sum(total(part) * entropy(count(part).values()) for part in parts)
    return (total(known) * entropy(count(known).values()) - after) / total(rows)


def errors(counts):
    return counts.total() - max(counts.values())


def leaves(node):
    return [leaf for child in node.children.values() for leaf in leaves(child)] or [node]


class Builder:
    def __init__(self, rows, levels, c45, reuse, least, depth, prune, confidence=0.25):
        self.levels, self.c45, self.reuse, self.least, self.depth = levels, c45, reuse, least, depth
        self.confidence, self.k, self.n_raised = confidence, len(count(rows)), 0
        few = [size < 0.3 * total(rows) for size in levels]
        self.in_average = few if any(few) else [True] * len(levels)
        self.root = self.grow(rows, set(), 0)
        if c45 or prune:
            self.collapse(self.root)
        if prune:
            self.prune(self.root, rows)

    def score(self, rows, column):
        """Return the gain, the charge, the split information and the threshold, or None."""
        known, least, thresholds = [row for row in rows if row[0][column] is not None], self.least, [None]
        if not self.levels[column]:
            thresholds = [(low + high) / 2 for low, high in pairwise(sorted({row[0][column] for row in known}))]
            least = max(least, min(0.1 * total(known) / self.k, 25)) if self.c45 else least
        best, n_allowed = None, 0
        for threshold in thresholds:
            parts = branches(rows, column, threshold).values()
            if sum(total(part) >= least * (1 - TIE) for part in parts) >= 2:
                n_allowed += 1
                if best is None or gain(rows, parts) > best[0] + TIE:
                    split = entropy([*map(total, parts), total(rows) - total(known)])
                    best = gain(rows, parts), split, threshold
        return best and (best[0], self.c45 * math.log2(n_allowed) / total(rows), *best[1:])

    def choose(self, scores):
        merits = {column: score[0] for column, score in scores.items()}
        if self.c45:
            net = {column: score[0] - score[1] for column, score in scores.items()}
            net = {column: own for column, own in net.items() if self.levels[column] or own > TIE}
            usual = [own for column, own in net.items() if self.in_average[column]]
            good = [at for at, own in net.items() if usual and own > TIE and own >= sum(usual) / len(usual) - 1e-3]
            merits = {column: net[column] / scores[column][2] for column in good}
        return next((column for column, merit in merits.items() if merit >= max(merits.values()) - TIE), None)

    def grow(self, rows, used, depth):
        node = Node(count(rows))
        if len(node.counts) == 1 or depth == self.depth:
            return node
        scores = {at: own for at in range(len(self.levels)) if at not in used and (own := self.score(rows, at))}
        node.gains, node.column = {column: score[0] for column, score in scores.items()}, self.choose(scores)
        if node.column is not None:
            node.threshold = scores[node.column][3]
            used = used if self.reuse and not self.levels[node.column] else used | {node.column}
            parts = share_out(rows, node.column, node.threshold)
            node.children = {key: self.grow(part, used, depth + 1) for key, part in parts.items()}
        return node

    def collapse(self, node):
        if sum(errors(leaf.counts) for leaf in leaves(node)) >= errors(node.counts) - 1e-3:
            node.column, node.threshold, node.children = None, None, {}
        for child in node.children.values():
            self.collapse(child)

    def limit(self, n, wrong):
        if wrong < 1:
            none = n * (1 - self.confidence ** (1 / n))
            return none + wrong * (self.limit(n, 1) - none)
        if wrong + 0.5 >= n:
            return max(n, wrong)
        z, f = norm.ppf(1 - self.confidence), (wrong + 0.5) / n
        return n * (f + z**2 / (2 * n) + z * math.sqrt(f / n - f**2 / n + z**2 / (4 * n**2))) / (1 + z**2 / n)

    def expected(self, node, rows):
        """Return the errors that a subtree is expected to make if it gets these rows."""
        if node is None or not node.children:
            return self.limit(total(rows), errors(count(rows)))
        parts = share_out(rows, node.column, node.threshold)
        return sum(self.expected(node.children.get(key), part) for key, part in parts.items())

    def prune(self, node, rows):
        node.counts = count(rows)
        if not node.children:
            return
        parts = share_out(rows, node.column, node.threshold)
        node.children = {key: node.children.get(key) or Node(Counter()) for key in parts}
        for key, part in parts.items():
            self.prune(node.children[key], part)
        most = max(map(total, parts.values()))
        largest = [child for child in node.children.values() if child.counts.total() >= most * (1 - TIE)][-1]
        as_tree, as_leaf, as_branch = (self.expected(own, rows) for own in (node, None, largest))
        if as_leaf <= min(as_tree, as_branch) + 0.1:
            node.column, node.threshold, node.children = None, None, {}
        elif as_branch <= as_tree + 0.1:
            vars(node).update(vars(largest))
            self.n_raised += 1
            self.prune(node, rows)


def predict(node, values):
    """Return a row's distribution of classes."""
    if node.children and values[node.column] is None:
        found = Counter()
        for child in node.children.values():
            for label, share in predict(child, values).items():
                found[label] += share * child.counts.total() / node.counts.total()
        return found
    if node.children and (child := node.children.get(side(values[node.column], node.threshold))):
        return predict(child, values)
    return Counter({label: weight / node.counts.total() for label, weight in node.counts.items()})
