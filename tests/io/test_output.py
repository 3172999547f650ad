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


@pytest.mark.parametrize("decimals", [0, 3, 4, 6, 8, 17])
def test_every_cell_is_read_back_as_it_was(tmp_path, decimals):
    shares = (np.random.default_rng(0).random((5000, 4)) ** 9).round(decimals)
    shares[:2] = [[0], [1]]
    table = pd.DataFrame(shares, columns=["a", 'b,"c"', "d", "e"])
    table.insert(2, "text", np.resize(["plain", 'say "so"', "a,b", "two\nlines", "two\r\nlines", "é"], len(table)))
    table.insert(4, "count", np.arange(len(table)) - 9)
    table.loc[4999, "e"] = np.nan
    write_csv(tmp_path / "t.csv", table)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "t.csv", float_precision="round_trip"), table, check_exact=True
    )


def test_rounded_shares_are_plain_decimals(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"a": [0, 3.588e-05, 0.25], "b": [1, 1e-08, 0.1001]}))
    assert (tmp_path / "t.csv").read_bytes() == b"a,b\r\n0.0,1.0\r\n0.00003588,0.00000001\r\n0.25,0.1001\r\n"


def test_a_gap_in_the_only_column_keeps_its_row(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"a": ["x", None, "y"]}))
    assert len(pd.read_csv(tmp_path / "t.csv")) == 3
