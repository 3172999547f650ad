from pathlib import Path

import pytest

from latentia import Corpus, Dataset, InputError
from latentia.io.source import decode

CASES = Path(__file__).parent / "cases"
TEXTS = {
    "cp1252": "Le café de l'élève est très célèbre à Genève",
    "mac-roman": "Die Bäckerei in Köln öffnet früh für Gäste",
    "cp1250": "Příliš žluťoučký kůň běží přes náměstí",
    "cp1251": "Правительство обсуждает новый закон о налогах",
    "gb18030": "我们在大学研究经济和历史问题，政府讨论新的法律。",
    "cp932": "私は東京の大学で経済を勉強しています。",
}


def test_a_line_in_another_encoding_is_named():
    with pytest.raises(InputError, match=r"line 41: .* mixes encodings"):
        Corpus.read(CASES / "one_bad_line.csv")
    with pytest.raises(InputError, match=r"line 202: .* mixes encodings"):
        Dataset.read(CASES / "stray.csv").summary()


@pytest.mark.parametrize("encoding", TEXTS)
def test_an_encoding_is_found_and_shown_and_a_mixture_is_refused(encoding):
    line, notes = TEXTS[encoding] + "\n", []
    assert decode(b"plain\n" * 999 + line.encode(encoding), Path("a"), notes=notes).endswith(line)
    assert notes[0].split("gives ")[1][1:3] in line
    with pytest.raises(InputError, match=r"line 3\b"):
        decode(line.encode() * 2 + line.encode(encoding) + line.encode(), Path("a"))
    with pytest.raises(InputError, match=r"line 2\b"):
        decode(line.encode() + b"it\x92s\n" + line.encode(), Path("a"))


@pytest.mark.parametrize(("name", "word"), [("cp3.csv", "España"), ("mac.csv", "Köln")])
def test_a_table_names_its_encoding_with_a_word(name, word):
    assert f"which gives {word!r}" in Dataset.read(CASES / name).summary()


@pytest.mark.parametrize("command", [("topics", "fit"), ("mixture", "fit"), ("hmm", "fit")])
def test_each_summary_names_the_encoding(latentia, command):
    Path("a.txt").write_bytes("Köln Düsseldorf München Bonn\nMünchen Bonn Köln\n".encode("cp1252") * 9)
    assert "which gives 'Köln'" in " ".join(latentia(*command, "a.txt", "-k", 2).out.split())


def test_a_file_without_a_summary_gets_a_warning_and_unicode_gets_nothing():
    with pytest.warns(UserWarning, match=r"encoding of words\.txt .* 'café'"):
        decode("café crème\n".encode("cp1252"), Path("words.txt"))
    notes = []
    assert decode("España".encode("utf-16"), Path("a"), notes=notes) == "España"
    assert not notes
