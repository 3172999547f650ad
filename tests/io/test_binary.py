"""Workbooks, statistical files, and other programs' frames."""

import lzma
import pickle
import sqlite3
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow
import pyreadstat
import pytest
import rdata

from latentia import HMM, BayesianNetwork, Corpus, Dataset, DecisionTree, InputError, KMeans, NaiveBayesMixture
from latentia.io.workbook import read_workbook

ROWS = [["region", "size"], ["north", 1], [None, 2], ["south", 4], [None, 8]]
FILLED = {"region": ["north", "north", "south", "south"], "size": ["1", "2", "4", "8"]}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(rows, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for place, value in cells.items():
        book.active[place] = value
    book.save("a.xlsx")
    return book


def cells(name="a.xlsx", **options):
    return Dataset.read(name, **options).to_frame().to_dict("list")


def test_merged_cells_fill_their_range_but_a_title_stays_a_title():
    workbook([["Sales by region"], *ROWS], ["A1:B1", "A3:A4", "A5:A6"])
    assert cells() == FILLED


def test_a_merged_heading_names_the_columns_under_it():
    workbook([["who", "size", None], [None, "height", "width"], *[["a", 1, 2], ["b", 3, 5]] * 2], ["A1:A2", "B1:C1"])
    assert Dataset.read("a.xlsx").schema.labels == {"height": "size [height]", "width": "size [width]"}
    workbook([["a", None, "b", None], ["low", "high"] * 2, *[[1, 2, 3, 5]] * 3], ["A1:B1", "C1:D1"])
    assert list(cells()) == ["a [low]", "a [high]", "b [low]", "b [high]"]


def test_a_hidden_chart_is_not_offered_as_a_sheet():
    book = openpyxl.Workbook()
    for row in ["a", "b"], [1, 2], [3, 4]:
        book.active.append(row)
    chart = book.create_chartsheet("Chart")
    chart.add_chart(openpyxl.chart.BarChart())
    chart.sheet_state = "hidden"
    book.save("a.xlsx")
    notes = []
    rows = read_workbook(Path("a.xlsx").read_bytes(), Path("a.xlsx"), None, notes)
    assert (len(rows), notes) == (3, [])


def test_an_opendocument_sheets_merged_cells_are_filled():
    def cell(value):
        if value is None:
            return "<table:covered-table-cell/>"
        span = ' table:number-rows-spanned="2"' if value in ("north", "south") else ""
        return f'<table:table-cell{span} office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    body = (
        f"<office:body><office:spreadsheet><table:table "
        f'table:name="S">{rows}</table:table></office:spreadsheet></office:body>'
    )
    with zipfile.ZipFile("a.ods", "w") as bundle:
        bundle.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        bundle.writestr("META-INF/manifest.xml", "<manifest/>")
        bundle.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    assert cells("a.ods") == FILLED


@pytest.mark.parametrize("place", ["XFD1048576", "A1048576", "XFD2", "B400", "AZ3"])
def test_a_stray_cell_is_skipped(place):
    workbook(ROWS, ["A2:A3", "A4:A5"], **{place: "."})
    assert cells() == FILLED and "1 stray cell" in Dataset.read("a.xlsx").summary()


def test_a_sheet_that_is_truly_vast_is_refused():
    workbook(ROWS, **{f"XFD{row}": 1 for row in range(1_048_560, 1_048_576)})
    with pytest.raises(InputError, match="a sheet spans"):
        cells()


def test_errors_are_gaps_and_are_counted():
    workbook(ROWS, ["A2:A3", "A4:A5"], B2="#DIV/0!", A4="#REF!")
    data = Dataset.read("a.xlsx")
    assert "3 cells with an error" in data.summary()
    assert [variable.levels for variable in data.schema.variables] == [("north",), None]


def test_a_hidden_sheet_is_read_only_when_named():
    book = workbook(ROWS, ["A2:A3", "A4:A5"])
    hidden = book.create_sheet("lookup")
    hidden.sheet_state = "hidden"
    for row in [["code"], *[["a rather long cell"]] * 9]:
        hidden.append(row)
    book.save("a.xlsx")
    assert cells() == FILLED and list(cells(sheet="lookup")) == ["code"]


@pytest.fixture
def spss():
    frame = pd.DataFrame({"size": [3, 1, 2, 9] * 5, "scale": [1, 2, 5, 5] * 5, "age": [99, *range(20, 58, 2)]})
    frame["text"] = ["ships sail the sea", "farmers plough the land"] * 10
    labels = {
        "size": {1: "zulu", 2: "alpha", 3: "mike", 9: "Refused"},
        "scale": {1: "Left", 5: "Right"},
        "age": {99: "Don't know"},
    }
    pyreadstat.write_sav(
        frame, "a.sav", column_labels={"size": "How big?"}, variable_value_labels=labels, missing_ranges={"size": [9]}
    )
    return frame


def test_value_labels_variable_labels_and_declared_gaps(spss):
    size, scale, age, _ = Dataset.read("a.sav").schema.variables
    assert (size.levels, size.label, scale.levels) == (("zulu", "alpha", "mike"), "How big?", ("Left", "2", "Right"))
    assert age.levels is None and np.isnan(cells("a.sav")["age"][0])
    assert Dataset.read("a.sav", numeric="scale").schema.variables[1].levels is None
    assert Dataset.read("a.sav", missing="2").schema.variables[0].levels == ("zulu", "mike")
    assert Corpus.read("a.sav").metadata["size"].tolist()[:2] == ["mike", "zulu"]


def test_a_model_of_labels_takes_the_codes_and_the_reverse(spss):
    spss.to_csv("codes.csv", index=False)
    labelled, coded = (Dataset.read(name, columns="size,scale", missing="9") for name in ("a.sav", "codes.csv"))
    for data in labelled, coded:
        model = NaiveBayesMixture(2, n_init=2, random_state=0).fit(data)
        np.testing.assert_array_equal(model.predict_proba(labelled), model.predict_proba(coded))


def test_sas_and_portable_files(spss):
    pyreadstat.write_xport(spss, "a.xpt", column_labels={"size": "How big?"})
    pyreadstat.write_por(spss[["age"]], "a.por")
    assert Dataset.read("a.xpt").schema.labels == {"size": "How big?"}
    assert cells("a.xpt") == spss.to_dict("list") and cells("a.por")["AGE"] == spss["age"].tolist()


def test_r_workspaces_factors_and_packing():
    frame = pd.DataFrame({"f": pd.Categorical(["b", None, "a"], ["b", "a"]), "n": pd.array([1, None, 3], "Int32")})
    rdata.write_rda("a.RData", {"one": frame, "two": frame[["n"]], "other": np.arange(3.0)}, compression="bzip2")
    with pytest.raises(InputError, match=r"data frames 'one', 'two'.*sheet"):
        cells("a.RData")
    assert [own.levels for own in Dataset.read("a.RData", sheet="one").schema.variables] == [("b", "a"), None]
    np.testing.assert_array_equal(cells("a.RData", sheet="two")["n"], [1, np.nan, 3])
    rdata.write_rds("vector.rds", np.arange(3.0))
    with pytest.raises(InputError, match="holds no data frame"):
        cells("vector.rds")


@pytest.mark.parametrize("name", ["b.sav", "b.dta", "b.rds", "b.sas7bdat"])
def test_a_damaged_file_is_refused_by_its_programs_name(spss, name):
    Path(name).write_bytes(Path("a.sav").read_bytes()[:300] if name == "b.sav" else b"a,b\n1,2\n")
    with pytest.raises(InputError, match="cannot be read as a file of"):
        cells(name)


def test_an_unread_format_is_named():
    with sqlite3.connect("a.db") as database:
        database.execute("create table t (x)")
    Path("a.pkl").write_bytes(pickle.dumps([1, 2]))
    Path("a.csv").write_bytes(lzma.compress(b"a,b\n1,2\n"))
    pd.DataFrame({"a": [1]}).to_feather("a.feather")
    for name, what in ("a.db", "SQLite"), ("a.pkl", "pickle"), ("a.csv", "xz"), ("a.feather", "Feather"):
        with pytest.raises(InputError, match=what):
            len(Dataset.read(name))


@pytest.mark.parametrize("convert", [polars.from_pandas, pyarrow.Table.from_pandas])
def test_polars_and_arrow_tables_are_matched_by_name(convert):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"a": generator.normal(size=60), "b": generator.normal(5, 3, 60)})
    frame["c"] = pd.Categorical(np.where(frame["a"] > 0, "up", "down"), ["up", "down"], ordered=True)
    frame["d"] = np.where(frame["b"] > 5, "yes", None)
    turned, y = frame.iloc[:, ::-1], frame["a"] > 0.3
    models = [DecisionTree(), NaiveBayesMixture(2, n_init=2, random_state=0), HMM(2, n_init=2, random_state=0)]
    for model in models:
        given = (y,) if isinstance(model, DecisionTree) else ()
        expected = model.fit(frame, *given).predict(frame)
        np.testing.assert_array_equal(model.predict(convert(turned)), expected)
        np.testing.assert_array_equal(model.fit(convert(frame), *given).predict(turned), expected)
    clusters = KMeans(2, random_state=0).fit(convert(frame[["a", "b"]]))
    np.testing.assert_array_equal(clusters.predict(convert(frame[["b", "a"]])), clusters.labels_)
    assert list(BayesianNetwork().fit(convert(frame[["c", "d"]])).marginals()) == ["c", "d"]
    assert [own.name for own in Dataset.from_frame(convert(frame), ignore="b").schema.variables] == ["a", "c", "d"]
    assert len(Corpus.from_frame(convert(pd.DataFrame({"text": ["ships sail", "farmers plough"]})))) == 2


@pytest.mark.parametrize(
    ("code", "label", "is_gap"),
    [
        (-9, "-9. Refused", True),
        (-8, "keine Angabe", True),
        (999, "Cannot remember", True),
        (97, "97 or older", False),
        (99, "Top-coded", False),
        (0, "Newborn", False),
    ],
)
def test_a_labelled_code_among_numbers(tmp_path, code, label, is_gap):
    frame = pd.DataFrame({"age": [code, *range(20, 80, 3)]}, dtype=float)
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), variable_value_labels={"age": {code: label}})
    np.testing.assert_equal(cells(tmp_path / "a.dta")["age"][0], np.nan if is_gap else code)
