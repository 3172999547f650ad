"""A result as the files of a folder."""

from pathlib import Path

from latentia.io.ledger import REPORT
from latentia.report.result import Result


def write_files(result: Result, folder: Path, picture_format: str | None) -> None:
    """Write the tables, any other files, and the page with its pictures."""
    from latentia.io.tidy import write_csv  # a command that only prints loads neither pandas nor Jinja
    from latentia.report.page import write_page
    from latentia.report.pictures import save_picture

    for name, table in result.tables():
        write_csv(folder / name, table)
    for name, write in result.files():
        write(folder / name)
    if page := result.page():
        write_page(page, folder / REPORT, picture_format)
        for plot in page.plots:
            for kind in {*page.plot_formats, picture_format or "svg"}:
                save_picture(plot, folder, kind)
