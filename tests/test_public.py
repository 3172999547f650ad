"""What programs may rely on. `files/public.txt` has a line for each name, with its arguments or flags."""

import inspect
import re
from pathlib import Path

from docs import reference
from docs.reference import exported, members
from latentia.cli.main import app

ROOT = Path(__file__).parents[1]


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
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md") if page != reference.PAGE)
    for _, name, value in exported():
        assert re.search(rf"\b{name}\b", manual), name
        assert value.__doc__, name
        for member, own in members(value) if isinstance(value, type) else ():
            assert own.__doc__, f"{name}.{member}"


def test_the_reference_is_made_from_the_present_docstrings():
    assert reference.PAGE.read_text("utf-8") == reference.render(), "Run `python -m docs.reference`."
