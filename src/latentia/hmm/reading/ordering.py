"""A source's rows as steps. `data.sequences` has the rules for a table."""

from typing import Any

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import sequences
from latentia.data.schema import Roles, Schema
from latentia.data.sequences import Order
from latentia.data.sheet import Sheet
from latentia.data.spacing import Spacing
from latentia.hmm.reading.files import Source
from latentia.io.table import find_column, name_list


def with_usual_roles(sheet: Sheet, usual: Roles) -> Roles:
    """Fill in the roles that the user has not given from a model's, where the table has those columns."""
    given = sheet.roles
    columns = [name for name in sheet.table.cells if name not in sheet.listed_in("ignore")]

    def present(names: str | None) -> Any:
        return names if names and all(find_column(columns, name) for name in name_list(names, columns)) else None

    return given._replace(
        sequence=given.sequence or present(usual.sequence),
        time=given.time or present(usual.time),
        target=given.target or (usual.target and find_column(columns, usual.target)),
        date_order=given.date_order or usual.date_order,
    )


def arrange(source: Source, schema: Schema | None = None, spacing: Spacing | None = None) -> Order:
    """Return the order of the steps, for a new model or for one with this `schema` and `spacing`."""
    sheet = source.sheet
    if (weights := sheet.weights_column) is not None:
        raise InputError(
            f"{sheet.table.source}: its rows have weights ({weights!r}), and the steps of a sequence cannot be "
            f"weighted. To take each once, leave them out with {parameter('ignore', weights)}."
        )
    if source.offsets is not None and sheet.exact and not (sheet.roles.sequence or sheet.roles.time):
        return Order(source.offsets, source.names, roles=sheet.roles)
    return sequences.arrange(sheet, source.offsets, schema, spacing)
