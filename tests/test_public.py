"""What programs may rely on. `files/public.txt` has a line for each name, with its arguments or flags."""

import importlib
import inspect
import re
from pathlib import Path

from latentia.cli.main import app

ROOT = Path(__file__).parents[1]
MODULES = "latentia", "latentia.topics", "latentia.hmm", "latentia.tree"


def exported():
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


def spelled(name, value):
    if not callable(value) or (isinstance(value, type) and issubclass(value, Exception)):
        return name
    parameters = [own for own in inspect.signature(value).parameters.values() if own.name != "self"]
    return f"{name}({', '.join('*' * (own.kind == own.KEYWORD_ONLY) + own.name for own in parameters)})"


def commands(group, path):
    for name in sorted(name for name in group if not name.startswith("-")):
        if group[name].default_command:
            arguments = (
                own
                for own in group[name].assemble_argument_collection(default_parameter=app.default_parameter)
                if not own.children
            )
            flags = sorted(flag for own in arguments for flag in own.names if flag.startswith("-"))
            yield " ".join([path, name, *flags])
        else:
            yield from commands(group[name], f"{path} {name}")


def surface():
    for module, name, value in exported():
        yield spelled(f"{module}.{name}", value)
        if isinstance(value, type) and module == "latentia":
            yield from (spelled(f"{name}.{member}", own) for member, own in members(value))
    yield from commands(app, "latentia")


def test_the_public_names_are_the_listed_ones():
    assert list(surface()) == (ROOT / "tests/files/public.txt").read_text().splitlines()


def test_every_public_name_is_documented():
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    for _, name, value in exported():
        assert re.search(rf"\b{name}\b", manual), name
        assert value.__doc__, name
        for member, own in members(value) if isinstance(value, type) else ():
            assert own.__doc__, f"{name}.{member}"
