"""The covariates of steps. A step's covariates govern the move out of it, so a sequence's last ones are not needed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.covariates import is_complete, learn_design, read_covariates
from latentia.data.design import Design
from latentia.data.sequences import Order
from latentia.data.sheet import Sheet
from latentia.emissions.data import Data
from latentia.hmm.reading.steps import StepCovariates
from latentia.io.table import find_column
from latentia.wording import counted

CovariateChoice = str | Sequence[str] | None


def _has_move(order: Order) -> BoolArray:
    has_move = np.ones(order.offsets[-1], bool)
    has_move[order.offsets[1:] - 1] = False
    return has_move


def _by_step(sheet: Sheet, order: Order, design: Design, values: FloatArray) -> StepCovariates:
    """Put the rows' values into the order of the steps. Their columns are not emitted, unless the user names them."""
    for covariate in design.covariates:
        name = find_column(sheet.table.cells.columns, covariate.name)
        if name not in sheet.listed_in("columns"):
            sheet.taken.append(name)
    values = order.sort(values)
    has_gap = ~is_complete(values)
    if has_gap.any():
        owners = np.repeat(np.arange(len(order.offsets) - 1), np.diff(order.offsets))
        values = pd.DataFrame(values).groupby(owners).ffill().groupby(owners).bfill().to_numpy()
    if n_gaps := int((has_gap & _has_move(order)).sum()):
        sheet.note(
            f"A covariate is missing at {counted(n_gaps, 'step')}. It takes its last known value in that sequence, "
            "or else the next, or else its average."
        )
    firsts, kinds = Data(len(values), list(values.T)).distinct()
    return StepCovariates(design, values[firsts], design.matrix(values[firsts]), kinds.astype(np.uint32))


def learn_covariates(sheet: Sheet, order: Order, covariates: CovariateChoice) -> StepCovariates | None:
    """Learn the design from the steps that a move leaves."""
    if covariates is None or not len(covariates):
        return None
    has_move = _has_move(order)
    if not has_move.any():
        raise InputError(
            f"{sheet.table.source}: every sequence has one step, so there is no move for {parameter('covariates')} "
            f"to explain. Check {parameter('sequence')}."
        )
    design, values = learn_design(sheet, covariates, order.unsort(has_move))
    sheet.note(design.describe())
    return _by_step(sheet, order, design, values)


def match_covariates(sheet: Sheet, order: Order, design: Design | None) -> StepCovariates | None:
    """Find a model's covariates in new data."""
    return None if design is None else _by_step(sheet, order, design, read_covariates(sheet, design))
