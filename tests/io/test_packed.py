"""The compiled reader of large tables gives exactly what the general one does."""

import csv
import io
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import Dataset, InputError
from latentia.data.choosing import Needs, choose_variables, describe_choice
from latentia.data.columns import Typing
from latentia.data.sheet import Sheet
from latentia.io import delimited, packed
from latentia.io.formats import Reading, text_table
from latentia.io.numbers import read_numbers
from latentia.io.packed import PackedDtype, PackedTexts, unpacked

ODD = [
    "",
    " ",
    "NA",
    "x",
    " x ",
    "Total",
    "007",
    "1,5",
    "1.234",
    "$3",
    "12%",
    "1e3",
    "-",
    "é\u00a0",
    'a"b',
    "a\nb",
    "a;b",
]
COLUMNS = [
    st.floats(-1e6, 1e6).map(repr),
    st.decimals(-999, 999, places=3).map(str),
    st.integers(-3, 10**20).map(str),
    st.sampled_from(["1", "2", "3", ""]),
    st.sampled_from(["x", ""]),
    st.sampled_from(["bus", "car", "bus, car", "car, bike", "bike"]),
    st.sampled_from(ODD),
    st.one_of(st.integers(0, 99).map(str), st.sampled_from(ODD)),
]


@st.composite
def texts(draw):
    kinds = draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=4))
    header = [f"c{at}" for at in range(len(kinds))]
    whole = st.tuples(*kinds)
    odd = st.sampled_from([header, [], [""] * len(kinds), ["1"], [*["1"] * len(kinds), ""]])
    rows = draw(st.lists(st.one_of(*[whole] * 8, odd), min_size=2, max_size=25))
    file = io.StringIO()
    dialect = {
        "delimiter": draw(st.sampled_from(",;\t")),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n", "\r"])),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    }
    csv.writer(file, **dialect).writerows([header, *rows])
    text = file.getvalue()
    cut = draw(st.integers(0, len(text)))
    return text[:cut] + draw(st.sampled_from(["", "", "", "", '"', ",", " ", "\n"])) + text[cut:]


def outcome(text):
    try:
        table = text_table(text, Path("a.csv"), "csv", Reading())
        sheet = Sheet(table, Typing())
        chosen = choose_variables(sheet, Needs())
        describe_choice(sheet, chosen)
    except InputError as error:
        return str(error)
    values = [np.asarray(own, float).tobytes() for own in chosen.values]
    return unpacked(table.cells).to_dict("list"), chosen.schema, values, sheet.notes


@settings(max_examples=250)
@given(texts(), st.sampled_from([1, 30, 10_000]))
def test_both_readers_give_the_same_cells_types_numbers_notes_and_errors(text, block):
    expected = outcome(text)
    with (
        mock.patch.multiple(delimited, LARGE=0, _BLOCK=block),
        mock.patch.multiple(packed, _FEWEST_AT_ONCE=3, _CELLS_AT_ONCE=17),
    ):
        assert outcome(text) == expected


def test_numbers_are_rounded_as_python_rounds_them():
    generator = np.random.default_rng(0)
    cells = list(map(repr, (generator.normal(size=20_000) * 10.0 ** generator.integers(-4, 16, 20_000)).tolist()))
    cells += [f"{digits}.{ending}" for digits in range(2**52, 2**52 + 50) for ending in ("5", "49", "51")]  # ties
    cells += ["9007199254740993", "123456789012345678901234", "-0", "0." + "0" * 30 + "1"]
    found = read_numbers(PackedTexts._from_sequence(cells).entries)
    assert found.values[0].tobytes() == np.array(list(map(float, cells))).tobytes()


@pytest.mark.parametrize("family", ["mixture", "tree", "cluster", "hmm", "network", "topics"])
def test_every_command_writes_the_same_files_from_packed_columns(latentia, monkeypatch, family):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {"id": np.repeat(["b", "a"], 30), "day": [*range(30)] * 2, "x": generator.normal(size=60).round(2)}
    )
    table = table.assign(y=generator.choice([1, 2, -9], 60), box=generator.choice(["x", ""], 60))
    table["remark"] = [" ".join(generator.choice(["ship", "sail", "farm", "plough"], 9)) for _ in range(60)]
    table.assign(kind=generator.choice(["u", "v"], 60)).to_csv("a.csv", index=False, float_format="%.2f")
    flags = {"topics": ["-k", 2], "tree": [], "network": []}.get(family, ["-k", 2, "--missing", -9])
    assert latentia(family, "fit", "a.csv", *flags, "-o", "general").status == 0
    monkeypatch.setattr(delimited, "LARGE", 0)
    assert isinstance(
        text_table(Path("a.csv").read_text(), Path("a.csv"), "csv", Reading()).cells["x"].dtype, PackedDtype
    )
    assert set(Dataset.read("a.csv").to_frame().dtypes) == {np.dtype(object)}
    assert latentia(family, "fit", "a.csv", *flags, "-o", "packed").status == 0
    general, quick = (
        {path.name: path.read_bytes() for path in Path(name).glob("*.csv")} for name in ("general", "packed")
    )
    assert general == quick and general
    assert latentia("apply", "general", "a.csv", "-o", "new").status == 0
