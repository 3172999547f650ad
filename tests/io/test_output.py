import csv

import numpy as np
import pandas as pd
import pytest

from latentia import InputError
from latentia.io.output import replacing
from latentia.io.tidy import write_csv


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


def test_an_impossible_place_is_an_input_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"), replacing(tmp_path / "file" / "below"):
        pass


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=SUM(A1)", "+cmd", "-2+3", "@x", " =1", "-2.5", "+3%", "a=b", None, ["x", "y"]]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"=name": cells, "share": np.linspace(-1, 1.25, 10)}))
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == ["'=name", "share"]
    assert [row[0] for row in rows] == [*("'" + cell for cell in cells[:5]), *cells[5:8], "", '["x", "y"]']
    assert rows[1][1] == "-0.75"
