import numpy as np
import pytest

from latentia import InputError
from latentia.io.formats import Reading, read_table

HEADER = """% a comment
@RELATION 'odd one'

@attribute 'the size'\tREAL % another
@Attribute grade{ 3, 2,'?', "it\\'s, {so}" }
@attribute note string
@attribute day date "yyyy-MM-dd"
@attribute class {NA,yes,Yes}
@DATA
"""


def read(tmp_path, text, name="in.arff"):
    (tmp_path / name).write_bytes(text.encode())
    return read_table(tmp_path / name, Reading())


@pytest.mark.parametrize(("name", "end"), [("in.arff", "\n"), ("in.txt", "\r\n")])
def test_dense_sparse_quoted_and_weighted_rows(tmp_path, name, end):
    rows = (
        "1.250, 2, '50% \\n off', 2020-01-02, yes\n\n%\n?,'?',?,?,NA,{2.5}\n{1 'it\\'s, {so}', 4 Yes}\n{0 -1e3},{3}\n"
    )
    table = read(tmp_path, (HEADER + rows).replace("\n", end), name)
    np.testing.assert_array_equal(table.cells["the size"], [1.25, np.nan, 0, -1000])
    assert table.cells["grade"].tolist() == ["2", "?", "it's, {so}", "3"]
    assert table.cells["note"].tolist() == ["50% \n off", "", "", ""]
    assert table.cells["class"].tolist() == ["yes", "NA", "Yes", "NA"]
    assert table.cells[table.weights].tolist() == [1, 2.5, 1, 3]
    assert table.categories == ("grade", "class")


def test_declared_types_and_weights_are_kept(tmp_path, latentia):
    (tmp_path / "in.arff").write_text(HEADER + "1,2,a,?,yes\n1,3,a,?,Yes\n1,'?',a,?,NA,{2}\n")
    found = latentia("tree", "fit", "in.arff", "--algorithm", "id3", "--json").json
    rules = [(*rule["conditions"], rule["label"], rule["support"]) for rule in found["rules"]]
    assert rules == [("grade is ?", "NA", 2), ("grade is 3", "Yes", 1), ("grade is 2", "yes", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "1,2,a,?\n", "line 10: has 4 values for 5"),
        (HEADER + "1,2,a,?,yes\n1,7,a,?,yes\n", "line 11: 'grade' is '7', which is not one of its levels"),
        (HEADER + "big,2,a,?,yes\n", "line 10: 'the size' is 'big', which is not a number"),
        (HEADER + "1,2,'a,?,yes\n", "line 10: a quote is not closed"),
        (HEADER + "{5 1}\n", "no attribute's index"),
        (HEADER + "{0 1, 2\n", "within braces"),
        (HEADER.replace("@DATA", ""), "no @data"),
        (HEADER.replace("string", "relational"), "line 6: attribute 'note' has the type 'relational'"),
        (HEADER.replace("note", "grade"), "two attributes are called 'grade'"),
        ("a,b\n1,2\n", "Is the file ARFF"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_faulty_file_names_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
