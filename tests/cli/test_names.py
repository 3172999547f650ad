"""Files of topics' names, as people save them."""

import pytest

from latentia import InputError
from latentia.cli.topic_names import topic_names

NAMES = {0: "Sea", 1: "Tax, and debt"}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.csv", 'name,share,Topic\n"Tax, and debt",0.5,1\nSea,0.5,0\n'),
        ("a.csv", "Our names\n\ntopic;name\n0.0;Sea\n;\n1.0;Tax, and debt\n"),
        ("a.csv", '"0","Sea"\n"1","Tax, and debt"\n'),
        ("a.csv", '0,Sea,\n1,"Tax, and debt",\n'),
        ("a.csv", 'number,label\n0,Sea\n1,"Tax, and debt"\n'),
        ("a.csv", '# ours\nName\nSea\n"Tax, and debt"\n'),
        ("a.txt", "name\ttopic\nSea\t0\nTax, and debt\t1\n"),
        ("a.txt", "Sea \nTax, and debt\n"),
        ("a.txt", '1="Tax, and debt"\n0: Sea\n'),
    ],
)
def test_each_form_gives_the_same_names(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    assert topic_names([str(tmp_path / file)]) == NAMES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topic,name\n#REF!,Sea\n1,Tax\n", "line 2: '#REF!' is not a topic's number"),
        ("#REF!,Sea\n1,Tax\n", "line 1: '#REF!' is not"),
        ("Sea,0\nTax,1\n", "'Tax' is not a topic's number"),
        ("topic,share,label\n0,0.5,Sea\n", "needs a column 'topic'"),
        ("topic\n0\n1\n", "holds no names"),
        ("", "holds no names"),
    ],
)
def test_a_table_that_is_unclear_is_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        topic_names([str(tmp_path / "a.csv")])
