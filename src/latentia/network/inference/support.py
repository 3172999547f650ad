"""Finding a joint state that no table rules out, in a network of any width.

Each table with zeros is a constraint. States that a constraint cannot use are struck out until none is left to
strike (arc consistency), and a search with restarts does the rest, trying first the variables with few states
left and many failures behind them (Boussemart and others, "Boosting systematic search by weighting
constraints", 2004).
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from latentia.core.arrays import IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.network.model import Factor

_MOST_STEPS = 300_000  # looks at a constraint, besides 200 for each


class Support:
    """The states that are still possible."""

    def __init__(self, sizes: Sequence[int], factors: Iterable[Factor]) -> None:
        self.columns = offsets_of(sizes)
        self.open = np.ones(self.columns[-1], bool)
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        self._constraints: list[tuple[IntArray, IntArray]] = []  # its variables' states, and allowed rows of places
        self._touching: list[list[int]] = [[] for _ in sizes]
        self._failures = np.ones(len(sizes))
        self._struck: list[IntArray] = []
        self._steps = 0
        self.possible = True
        for scope, table in factors:
            if not table.any():
                self.possible = False
            elif not table.all():
                for variable in scope:
                    self._touching[variable].append(len(self._constraints))
                states = np.concatenate([np.arange(*self.columns[member : member + 2]) for member in scope])
                self._constraints.append((states, np.argwhere(table) + offsets_of(table.shape)[:-1]))
        self.possible = self.possible and self._narrow(range(len(self._constraints)))

    def _strike(self, states: IntArray) -> None:
        self.open[states] = False
        self._struck.append(states)

    def _restore(self, length: int) -> None:
        while len(self._struck) > length:
            self.open[self._struck.pop()] = True

    def _narrow(self, constraints: Iterable[int]) -> bool:
        waiting = set(constraints)
        while waiting:
            states, rows = self._constraints[number := waiting.pop()]
            self._steps += 1 + len(rows) // 1000
            unused = self.open[states]
            usable = rows[unused[rows].all(axis=1)]
            if not len(usable):
                self._failures[self._owners[states]] += 1
                return False
            unused[usable] = False
            if unused.any():
                self._strike(states[unused])
                waiting.update(*(self._touching[owner] for owner in self._owners[states[unused]].tolist()))
                waiting.discard(number)
        return True

    def _states(self, variable: int) -> IntArray:
        return self.columns[variable] + np.flatnonzero(self.open[self.columns[variable] : self.columns[variable + 1]])

    def _settle(self, variable: int, state: int) -> bool:
        states = self._states(variable)
        self._strike(states[states != state])
        return state in states and self._narrow(self._touching[variable])

    def forced(self) -> dict[int, int]:
        """Return the variables that have one state left."""
        single = np.flatnonzero(np.add.reduceat(self.open, self.columns[:-1]) == 1).tolist()
        return {variable: int(self._states(variable)[0] - self.columns[variable]) for variable in single}

    def _descend(self, generator: np.random.Generator, patience: int) -> bool | None:
        """Settle all constrained variables. Return False if that cannot be done, and None after too many failures."""
        choices: list[tuple[int, int, int]] = []
        constrained = np.array(list(map(bool, self._touching)))
        while True:
            counts = np.add.reduceat(self.open, self.columns[:-1])
            if not len(unsettled := np.flatnonzero((counts > 1) & constrained)):
                return True
            scores = counts[unsettled] / self._failures[unsettled] * generator.uniform(1, 1.5, len(unsettled))
            variable = int(unsettled[scores.argmin()])
            choices.append((len(self._struck), variable, int(generator.choice(self._states(variable)))))
            fine = self._settle(*choices[-1][1:])
            while not fine:
                if not choices or not (patience := patience - 1):
                    return None if choices else False
                length, variable, state = choices.pop()
                self._restore(length)
                self._strike(np.array([state]))
                fine = self._narrow(self._touching[variable])

    def find(self, generator: np.random.Generator, wanted: Mapping[int, int]) -> IntArray | None:
        """Return a random possible state that has the wanted ones, or None if there is none."""
        start = len(self._struck)
        patience = 20
        self._steps = 0
        try:
            if not (
                self.possible
                and all(self._settle(variable, self.columns[variable] + at) for variable, at in wanted.items())
            ):
                return None
            settled = len(self._struck)
            while (found := self._descend(generator, patience)) is None:
                if self._steps > _MOST_STEPS + 200 * len(self._constraints):
                    raise InputError(
                        "No joint state that agrees with the evidence was found, and there may be none. "
                        f"If you know one, give its variables' states as {parameter('start')}."
                    )
                self._restore(settled)
                patience += patience // 3
            return self.any_state(generator) if found else None
        finally:
            self._restore(start)

    def any_state(self, generator: np.random.Generator) -> IntArray:
        """Return for each variable one of its open states, whether or not they go together."""
        ranked = np.lexsort((generator.random(len(self.open)), ~self.open, self._owners))
        return ranked[self.columns[:-1]] - self.columns[:-1]
