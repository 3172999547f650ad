import numpy as np
import pandas as pd
import pytest

from latentia import Dataset, InputError
from latentia.data.columns import Typing, type_columns
from latentia.io.formats import Reading, read_table

CLEAN = pd.DataFrame({"name": ["a", "b", "c"], "x": [1234.5, -0.25, None], "y": [7, 1_000_000, 3]})


@pytest.fixture
def typed(tmp_path):
    def read(content, name="table.csv", **typing):
        content(tmp_path / name) if callable(content) else (tmp_path / name).write_text(content, "utf-8")
        return {
            column.name: column for column in type_columns(read_table(tmp_path / name, Reading()), Typing(**typing))
        }

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", lambda path: CLEAN.to_csv(path, index=False)),
        ("a.csv", lambda path: CLEAN.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16")),
        ("a.TSV.gz", lambda path: CLEAN.to_csv(path, index=False, sep="\t", na_rep="NA")),
        ("a.xlsx", lambda path: CLEAN.to_excel(path, index=False, startrow=2)),
        ("a.jsonl", lambda path: CLEAN.to_json(path, orient="records", lines=True)),
        ("a.parquet", lambda path: CLEAN.set_index("name").to_parquet(path)),
        ("a.csv", 'name,x,y\na,"$1,234.50",7\nb,($0.25),"1,000,000"\nc,n/a,3\nTotal,1234.25,1000010\n'),
        ("a.csv", "Sales\n\nname;x;y\na;1.234,5 €;7\nb;−0,25 €;1.000.000\nc;-;+3\n"),
        ("a.txt", "name|x|y\na|1 234.5|7e0\nb|.25-|10,00,000\nc||3.\n"),
    ],
)
def test_a_table_saved_any_way_has_the_same_numbers(typed, name, content):
    columns = typed(content, name)
    assert [column.kind for column in columns.values()] == ["category", "number", "number"]
    np.testing.assert_array_equal([columns["x"].numbers, columns["y"].numbers], CLEAN[["x", "y"]].T)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 3.5], [2.5, 4.5]]),
        ("  1.5e0   2.5\n 3.5  4.5\n", [[1.5, 3.5], [2.5, 4.5]]),
        ("0,1\n1.5,2.5\n3.5,4.5\n", [[1.5, 3.5], [2.5, 4.5]]),
        ("# x y\n100 200\n300 400\n", [[100, 300], [200, 400]]),
        ("x\n100 200\n300 400\n", [[100200, 300400]]),
        ("2015,2016\n2015,7\n3,4\n", [[2015, 3], [7, 4]]),
        ("0,1,2\n5,6,9\n7,8,9\n", [[5, 7], [6, 8], [9, 9]]),
        ("x\n1,5\n3,5\n", [[1.5, 3.5]]),
        ("x,y\n1.234,2\n3.456,2\n", [[1.234, 3.456], [2, 2]]),
        ("x;y\n1.234;2,5\n3.456;2\n", [[1234, 3456], [2.5, 2]]),
        ("x;y\n1,234;2,5\n3,456;2\n", [[1.234, 3.456], [2.5, 2]]),
        ("x,y\n12%,2\n0.5 %,2\n", [[12, 0.5], [2, 2]]),
    ],
)
def test_headers_and_decimal_signs_are_told_from_the_rest(typed, content, expected):
    assert [column.numbers.tolist() for column in typed(content).values()] == expected


def test_an_ambiguous_decimal_sign_is_asked_for(typed):
    with pytest.raises(InputError, match=r"'x' has '1,234' in row 1.*decimal='.'"):
        typed("x;y\n1,234;2\n5;2\n")
    assert typed("x;y\n1,234;2\n5;2\n", decimal=",")["x"].numbers.tolist() == [1.234, 5]


def test_each_column_gets_its_kind_and_the_user_has_the_last_word(typed):
    rows = range(30)
    frame = pd.DataFrame(
        {
            "n": rows,
            "CustomerID": [row * row % 7 for row in rows],
            "zip": ["0012", "4711"] * 15,
            "answer": ["None", "NA", ""] * 10,
            "when": "2024-01-31",
            "story": "once upon a time there were six words",
            "nothing": "",
            "same": 4,
            "paid": [row * row for row in rows],
        }
    )
    kinds = ["id", "id", "category", "category", "date", "text", "empty", "number", "number"]
    assert [column.kind for column in typed(frame.to_csv(index=False)).values()] == kinds
    told = typed(frame.to_csv(index=False), numeric="N,zip", categorical="same", ignore="paid")
    assert [told[name].kind for name in ("n", "zip", "same", "paid")] == ["number", "number", "category", "ignored"]


@pytest.mark.parametrize("stray", ["12 kg", "inf", "1e999", "3,5", "7%", "1.2.3"])
def test_stray_cells_are_named(typed, stray):
    content = f"x;y\n1.5;1\n2.5;1\n{stray};1\n4;1\n"
    with pytest.raises(InputError, match=f"column 'x' holds numbers, but for '{stray}' in row 3"):
        typed(content)
    np.testing.assert_array_equal(typed(content, numeric="x")["x"].numbers, [1.5, 2.5, np.nan, 4])
    assert typed(content, ignore="x")["x"].kind == "ignored"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("ann,1.5\nbob,3\ncy,4.5\n", [1.5, 3, 4.5]),
        ("who,x\na,1.5\nb,3\nc,4.5\nTotal,9\nAverage,3\n", [1.5, 3, 4.5]),
        ("who,x\npoor,1.5\ngood,3\naverage,4.5\n", [1.5, 3, 4.5]),
    ],
)
def test_the_first_and_last_rows_are_data_unless_they_are_not(typed, content, expected):
    assert list(typed(content).values())[1].numbers.tolist() == expected


@pytest.mark.parametrize("name", ["a.xlsx", "a.json"])
def test_a_files_own_numbers_are_never_read_as_thousands(typed, name):
    frame = pd.DataFrame({"own": [1.125, 2.375], "typed": ["1.125", "2.375"], "comma": ["1,5", "2,5"]})
    save = {"a.xlsx": lambda path: frame.to_excel(path, index=False), "a.json": frame.to_json}[name]
    found = [column.numbers.tolist() for column in typed(save, name, decimal=",").values()]
    assert found == [[1.125, 2.375], [1125, 2375], [1.5, 2.5]]


def test_ids_are_told_from_measurements(typed):
    rows = np.arange(10)
    frame = pd.DataFrame(
        {"shuffled": rows * 3 % 10, "Customer No": rows**2, "NO": rows % 3, "acid": rows % 4}, rows * 5
    )
    assert [column.kind for column in typed(frame.to_csv()).values()] == ["id", "id", "id", "number", "number"]


def test_footnotes_under_a_table_are_no_rows(tmp_path):
    rows = "answer,age\nNote: late,30\nno,40\nyes,\n"
    (tmp_path / "a.csv").write_text(rows + "\nSource: our survey\n* Ages are rounded,\n")
    assert Dataset.read(tmp_path / "a.csv").to_frame()["answer"].tolist() == ["Note: late", "no", "yes"]
