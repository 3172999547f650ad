"""Write docs/reference.md from the docstrings: `python -m docs.reference`."""

import importlib
import inspect
import re
from pathlib import Path

import latentia

PAGE = Path(__file__).with_suffix(".md")
MODULES = "latentia", "latentia.topics", "latentia.hmm", "latentia.tree"
_OPENING = """# Python reference

Every public name, with its docstring. Estimators also have scikit-learn's `get_params` and `set_params`.
`python -m docs.reference` writes this page, so change the docstring and not the page.
"""


def exported():
    """Return the module, the name and the value of all that is public."""
    return [
        (module, name, getattr(importlib.import_module(module), name))
        for module in MODULES
        for name in importlib.import_module(module).__all__
    ]


def members(kind):
    """Return what a class of ours adds to scikit-learn's and Python's."""
    ours = (base for base in kind.__mro__ if base.__module__.startswith("latentia"))
    names = {name for base in ours for name in vars(base) if not re.fullmatch(r"_.*|set_\w+_request", name)}
    return [(name, getattr(kind, name)) for name in sorted(names)]


def _call(name, value):
    if not callable(value) or (isinstance(value, type) and issubclass(value, Exception)):
        return name
    parameters = inspect.signature(value).parameters.values()
    bare = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _entry(module, name, value):
    yield f"## {name}"
    yield f"`{_call(f'{module}.{name}', value)}`"
    yield inspect.getdoc(value)
    if isinstance(value, type) and module == "latentia":
        for member, own in members(value):
            yield f"#### `{_call(member, own)}`"
            yield inspect.getdoc(own)


def render():
    """Return the page's text."""
    names = [entry for entry in exported() if entry[0] == "latentia" or entry[1] not in latentia.__all__]
    contents = ", ".join(f"[{name}](#{name.lower()})" for _, name, _ in names)
    return "\n\n".join([_OPENING + "\n" + contents, *(part for entry in names for part in _entry(*entry))]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
