"""How EM found its optimum, as a model file keeps it."""

from latentia.inference.em import Search
from latentia.io.fields import Record, count, many, number

SEARCH = Record(
    Search, n_starts=count, n_finished=count, n_agreed=count, n_steps=count, converged=bool, trace=many(many(number))
)
