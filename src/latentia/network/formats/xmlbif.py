"""XMLBIF. The child's state runs fastest in version 0.3's DEFINITION, and slowest in 0.2's PROBABILITY."""

from collections.abc import Iterator
from pathlib import Path

from latentia.network.formats.bif import Row, assemble
from latentia.network.formats.draft import Draft, numbers, only_chance, written
from latentia.network.formats.markup import Element, escaped, read_xml
from latentia.network.model import NetworkModel


def _rows(block: Element, draft: Draft) -> Iterator[Row]:
    for part in block.all("table", "default", "entry"):
        draft.line = part.line
        label = [value.text for value in part.all("value")] if part.tag == "entry" else part.tag
        yield Row(part.line, label, numbers((part if part.tag == "table" else part.one("table")).text))


def parse(text: str, path: Path) -> NetworkModel:
    """Read either version."""
    draft = Draft(path)
    with draft.reading():
        network = read_xml(text, draft).one("bif").one("network")
        for variable in network.all("variable"):
            draft.line = variable.line
            name = variable.one("name").text
            for kind in [
                variable.attributes.get("type", "nature"),
                *(element.text for element in variable.all("type")),
            ]:
                if kind.lower() not in ("nature", "discrete", "chance"):
                    raise only_chance(name, kind)
            draft.declare(name, [state.text for state in variable.all("outcome", "value")])
        for block in network.all("definition", "probability"):
            draft.line = block.line
            scope = draft.family(block.one("for").text, [parent.text for parent in block.all("given")])
            if block.tag == "definition":
                draft.line = block.one("table").line
                draft.define(scope, draft.shaped(scope, numbers(block.one("table").text)))
            else:
                rows = list(_rows(block, draft))
                draft.line = block.line
                draft.define(scope, assemble(draft, scope, rows))
        return draft.finish()


def lines(model: NetworkModel) -> Iterator[str]:
    """Write version 0.3."""
    names = list(map(escaped, model.names))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>'
    yield f"<NAME>{escaped(model.name or 'unknown')}</NAME>"
    for name, states in zip(names, model.states, strict=True):
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{name}</NAME>'
        yield from (f"  <OUTCOME>{escaped(state)}</OUTCOME>" for state in states)
        yield "</VARIABLE>"
    for (*parents, child), table in model.factors():
        yield f"<DEFINITION>\n  <FOR>{names[child]}</FOR>"
        yield from (f"  <GIVEN>{names[parent]}</GIVEN>" for parent in parents)
        yield f"  <TABLE>{written(table)}</TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"
