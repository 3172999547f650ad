"""Which of a table's columns become a network's variables, and with what states."""

from collections.abc import Mapping

import numpy as np

from latentia.core.arrays import IntArray
from latentia.core.errors import InputError, whole_number
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.choosing import Needs, choose_variables, describe_choice
from latentia.data.columns import Column
from latentia.data.levels import match_levels
from latentia.data.schema import Variable
from latentia.data.sheet import Sheet
from latentia.network.inference.cases import columns_of, known_states
from latentia.network.model import MOST_STATES, NetworkModel, check_states, suggestion
from latentia.wording import listed

_MOST_NUMBERS = 100  # distinct ones, in a column that the graph names

Variables = dict[str, tuple[Variable, IntArray]]  # each one with its states, and its state in each row


def _category(sheet: Sheet, column: Column) -> tuple[Variable, IntArray]:
    variable, codes = sheet.category(column)
    if not variable.levels:
        raise InputError(f"{sheet.table.source}: column {column.name!r} is empty. Leave it out, or call it hidden.")
    check_states(variable.name, variable.levels)
    return variable, codes


def from_columns(sheet: Sheet) -> Variables:
    """Take every column that holds categories, or a few whole numbers."""
    chosen = choose_variables(sheet, Needs(numbers=False, codes=True))
    describe_choice(sheet, chosen, ["variables"] * len(chosen.values))
    found = {
        variable.name: (variable._replace(levels=check_states(variable.name, variable.levels or ())), codes)
        for variable, codes in zip(chosen.schema.variables, chosen.values, strict=True)
    }
    if any(column.kind == kinds.NUMBER and column.name not in found for column in chosen.columns):
        sheet.notes.append(
            f"Networks are discrete: "
            f"cut numbers into bins first, or let {parameter('categorical')} make each value a state."
        )
    return found


def _observed(sheet: Sheet, column: str, name: str, model: NetworkModel) -> tuple[Variable, IntArray]:
    """States that were only learned from earlier data give way to those of these."""
    states = model.states[model.places[name]]
    if states and not (model.training and match_levels(sheet.coded(column), states)[1]):
        variable = Variable(name, states, label=sheet.label(column))
        return variable._replace(name=column), known_states(sheet, column, variable)
    typed = sheet.typed([column])[0]
    variable, codes = _category(sheet, typed)
    states = variable.levels or ()
    if typed.kind == kinds.NUMBER and len(states) > _MOST_NUMBERS:
        raise InputError(
            f"{sheet.table.source}: column {column!r} has {len(states):,} different numbers, and a network's "
            "variables are discrete. Cut it into bins first."
        )
    return variable, codes


def for_graph(sheet: Sheet, model: NetworkModel, hidden: Mapping[str, int]) -> Variables:
    """Take the graph's variables. One without a column must be called hidden, or have known states."""
    if model.training:
        sheet.read_like(model.training.schema)
    stated = columns_of(sheet, [name for name, states in zip(model.names, model.states, strict=True) if states])
    in_graph = columns_of(sheet, model.names).values()
    sheet.find_boxes((name for name in in_graph if name not in stated.values()), lists=False)
    sheet.find_boxes(name for name in sheet.table.cells if any(own.startswith(f"{name} [") for own in model.names))
    columns = columns_of(sheet, model.names)
    found = Variables()
    nothing = np.full(len(sheet.table.cells), -1)
    sizes = {
        model.variable(name): whole_number(n, f"The states of {name!r}", 1, MOST_STATES) for name, n in hidden.items()
    }
    spare = [column for column in sheet.table.cells if column not in {*columns.values(), *sheet.reserved}]
    for variable, (name, states) in enumerate(zip(model.names, model.states, strict=True)):
        if variable in sizes:
            levels = states if len(states) == sizes[variable] else tuple(map(str, range(sizes[variable])))
            found[name] = Variable(name, levels), nothing
        elif name in columns:
            found[name] = _observed(sheet, columns[name], name, model)
        elif states:
            sheet.warnings.append(f"{name!r} has no column, and is taken as hidden.{suggestion(name, spare)}")
            found[name] = Variable(name, states), nothing
        else:
            raise InputError(
                f"{sheet.table.source}: has no column {name!r}.{suggestion(name, spare)} "
                f"If the variable is hidden, say so with its number of states: {parameter('hidden', {name: 2})}."
            )
    if spare:
        sheet.notes.append(f"Not in the graph, and left out: {listed(spare)}.")
    return found
