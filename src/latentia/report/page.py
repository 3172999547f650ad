"""The page frame: a family's template extends `frame.html` and gets one self-contained file."""

import math
import platform
from importlib import metadata
from pathlib import Path

import jinja2

import latentia
from latentia.io.output import write_text
from latentia.report.pictures import check_picture_format, save_picture
from latentia.report.result import Page
from latentia.report.svg import to_svg
from latentia.wording import abridged, counted, figure, percent, shorten


def versions() -> str:
    """Name the software that results depend on."""
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in ("NumPy", "SciPy", "Numba"))
    return f"latentia {latentia.__version__} on Python {platform.python_version()}, with {libraries}"


def write_page(page: Page, path: Path, picture_format: str | None = None) -> None:
    """Write a page, with all its values escaped, and if a format is given its figures into a folder beside it."""
    check_picture_format(picture_format)
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(page.package), jinja2.PackageLoader("latentia.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.tests["finite"] = math.isfinite
    environment.filters |= {
        "svg": to_svg,
        "percent": percent,
        "shorten": shorten,
        "abridged": abridged,
        "counted": counted,
        "figure": figure,
        "number": lambda value, decimals=0: f"{value:,.{decimals}f}".replace("-", "−"),
    }
    write_text(path, environment.get_template(page.template).render(page.context, versions=versions()))
    if picture_format:
        for chart in filter(None, page.figures):
            save_picture(chart, path.parent / "figures", picture_format)
