"""The demo's corpus: the docstrings of the running Python's standard library, a module a document."""

import ast
import sys
import sysconfig
import warnings
from pathlib import Path

import pandas as pd

from latentia.core.errors import InputError
from latentia.text.documents import Documents

FILLER = """
    return returns returned returning argument arguments arg args kwargs parameter parameters optional default
    defaults given specified value values true false self cls object objects instance instances class classes
    method methods function functions module modules name names use used uses using call called calls calling
    raise raised raises set sets new first second last example see note following provided passed need
    needs way case cases whether contains containing create creates created python def print foo bar spam int str
    list lists string strings type types number non current support supported available attribute attributes x00
    """.split()  # noqa: SIM905

_LEFT_OUT = {"test", "tests", "idlelib", "lib2to3", "turtledemo", "encodings", "pydoc_data", "this", "antigravity"}
_HAS_DOCSTRING = ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef


def _docstrings(node: ast.AST) -> list[str]:
    own = [ast.get_docstring(node) or ""] if isinstance(node, _HAS_DOCSTRING) else []
    blocks = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt))
    return own + [text for block in blocks for text in _docstrings(block)]


def standard_library() -> Documents:
    """Read the modules' source; none of them is imported."""
    root = Path(sysconfig.get_path("stdlib"))
    tops = [root / name for name in sorted(sys.stdlib_module_names - _LEFT_OUT)]
    texts = {}
    for path in (path for top in tops for path in [*root.glob(f"{top.name}.py"), *sorted(top.rglob("*.py"))]):
        parts = path.relative_to(root).with_suffix("").parts
        if _LEFT_OUT.isdisjoint(parts):
            with warnings.catch_warnings(action="ignore"):
                text = "\n\n".join(filter(None, _docstrings(ast.parse(path.read_bytes()))))
            if len(text) > 200:
                texts[".".join(parts).removesuffix(".__init__")] = text
    if not texts:
        raise InputError(
            f"{root}: this Python has no source files to read. Try `latentia topics fit` on your own text."
        )
    metadata = pd.DataFrame({"id": list(texts), "package": [name.partition(".")[0] for name in texts]})
    note = "Each document is the docstrings of one standard module."
    return Documents(list(texts.values()), metadata, (note,), name="Python's standard library")
