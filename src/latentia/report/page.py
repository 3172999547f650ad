"""The page frame: a family's template extends `frame.html` and gets one self-contained file."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

import latentia
from latentia.io.output import write_text
from latentia.report.svg import to_svg
from latentia.wording import counted, figure, percent, shorten


def versions() -> str:
    """Name the software that results depend on."""
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in ("NumPy", "SciPy", "Numba"))
    return f"latentia {latentia.__version__} on Python {platform.python_version()}, with {libraries}"


def write_page(path: Path, package: str, template: str, **context: Any) -> None:
    """Fill a template from `package/templates`. All values are escaped."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("latentia.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.filters |= {
        "svg": to_svg,
        "percent": percent,
        "shorten": shorten,
        "counted": counted,
        "figure": figure,
        "number": lambda value, decimals=0: f"{value:,.{decimals}f}".replace("-", "−"),
    }
    write_text(path, environment.get_template(template).render(context, versions=versions()))
