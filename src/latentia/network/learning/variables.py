"""Which of a table's columns become a network's variables, and with what states."""

from collections.abc import Mapping
from typing import Any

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
from latentia.network.cuts import cuts_of
from latentia.network.inference.cases import columns_of, known_states
from latentia.network.model import MOST_STATES, NetworkModel, check_states, suggestion
from latentia.wording import listed

# Each variable with its state in each row; or, if it has no levels yet, with its numbers.
Variables = dict[str, tuple[Variable, Any]]


def _category(sheet: Sheet, column: Column) -> tuple[Variable, IntArray]:
    variable, codes = sheet.category(column)
    if not variable.levels:
        raise InputError(f"{sheet.table.source}: column {column.name!r} is empty. Leave it out, or call it hidden.")
    check_states(variable.name, variable.levels)
    return variable, codes


def from_columns(sheet: Sheet) -> Variables:
    """Take every column that holds categories or numbers. A few whole numbers are categories."""
    chosen = choose_variables(sheet, Needs(codes=True))
    uses = ["variables" if variable.levels else "numbers, cut into bins" for variable in chosen.schema.variables]
    describe_choice(sheet, chosen, uses)
    for variable in chosen.schema.variables:
        if variable.levels:
            check_states(variable.name, variable.levels)
    return {
        variable.name: (variable, values)
        for variable, values in zip(chosen.schema.variables, chosen.values, strict=True)
    }


def _observed(sheet: Sheet, column: str, name: str, model: NetworkModel) -> tuple[Variable, Any]:
    """Bins are kept. Other states that were only learned from earlier data give way to those of these."""
    states = model.states[model.places[name]]
    if states and (cuts_of(states) or not (model.training and match_levels(sheet.coded(column), states)[1])):
        variable = Variable(name, states, label=sheet.label(column))
        return variable._replace(name=column), known_states(sheet, column, variable)
    typed = sheet.typed([column])[0]
    is_measured = typed.kind == kinds.NUMBER and (column in sheet.listed_in("numeric") or not sheet.has_codes(typed))
    if is_measured and not np.isnan(numbers := sheet.numbers(typed)).all():
        return Variable(str(column), None, typed.decimal, sheet.label(column)), numbers
    return _category(sheet, typed)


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
