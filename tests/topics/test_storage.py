import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import LDA, Corpus, InputError, load
from tests.samples import theme_of, themed_table

RELEASED = Path(__file__).parents[1] / "files" / "lda-format-1.latentia"


def test_a_saved_model_comes_back_whole(tmp_path):
    corpus = Corpus.from_frame(themed_table(), stem=True, phrases=True, chunk=10)
    lda = LDA([2, 3], max_iter=110, n_chains=2, seed_words={"Boats": ["ships"]}, random_state=0).fit(corpus)
    lda.name_topics({1: "Ünïcode"}).save(tmp_path / "model")
    again = load(tmp_path / "model")
    for name in (name for name in dir(LDA) if name.endswith("_") and not name.startswith("_")):
        first, second = getattr(lda, name), getattr(again, name)
        assert first.equals(second) if hasattr(first, "equals") else np.array_equal(first, second), name
    assert again.word_table().equals(lda.word_table())
    assert again.compare_groups("theme", time="year", data=corpus).equals(lda.compare_groups("theme", time="year"))
    np.testing.assert_array_equal(again.transform(["Sailing ships " * 20]), lda.transform(["Sailing ships " * 20]))
    np.testing.assert_array_equal(again.fit(corpus).assignments_, lda.assignments_)


def test_a_file_of_format_1_opens_whole(tmp_path):
    lda = load(RELEASED)
    assert [theme_of(words) for words in lda.top_words(3)] == ["sea", "farm", "music"]
    assert (lda.n_iter_, lda.topic_names_, lda.comparison_["k"].tolist()) == (110, {0: "Boats"}, [2, 3])
    assert lda.log_likelihood_ == pytest.approx(-2225.0054)
    assert lda.stability_.min() > 0.9
    assert lda.transform(["Sailing ships"]).argmax() == 0
    assert lda.compare_groups("theme")["differs"].all()
    lda.resume(5).report(tmp_path / "report.html", data=themed_table(30))
    assert "<mark>" in (tmp_path / "report.html").read_text("utf-8")


def rewritten(path, change):
    with zipfile.ZipFile(RELEASED) as bundle:
        members = {name: bundle.read(name) for name in bundle.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as bundle:
        for name, content in members.items():
            bundle.writestr(name, content)
    return path


def with_array(name, change):
    def apply(members):
        np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(members[f"{name}.npy"]))))
        members[f"{name}.npy"] = buffer.getvalue()

    return apply


def with_text(old, new):
    def apply(members):
        assert old.encode() in members["manifest.json"]
        members["manifest.json"] = members["manifest.json"].replace(old.encode(), new.encode())

    return apply


@pytest.mark.parametrize(
    "change",
    [
        lambda members: members.pop("assignments.npy"),
        with_array("assignments", lambda array: array + 1),
        with_array("assignments", lambda array: array[1:]),
        with_array("words", lambda array: array + 100),
        with_array("words", lambda array: array.astype(object)),
        with_array("lengths", lambda array: array + 1),
        with_array("anchors", lambda array: array + 99),
        with_array("word_steps", lambda array: array + 5),
        with_array("word_counts", lambda array: array * np.nan),
        with_text('"n_blocks": 1', '"n_blocks": 0'),
        with_text('"kind": "lda"', '"kind": "other"'),
        with_text('"rounds": ', '"rounds": -'),
    ],
)
def test_a_file_that_does_not_add_up_is_refused(tmp_path, change):
    with pytest.raises(InputError, match="damaged"):
        load(rewritten(tmp_path / "model", change))


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(InputError, match="Upgrade"):
        load(rewritten(tmp_path / "model", with_text('"format": 1', '"format": 99')))


@given(st.data())
def test_a_file_with_a_wrong_byte_or_cut_short_is_refused_or_unharmed(tmp_path_factory, data):
    content, path = bytearray(RELEASED.read_bytes()), tmp_path_factory.mktemp("damage") / "model"
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content[: data.draw(st.sampled_from([place, None]))])
    try:
        lda = load(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        np.testing.assert_array_equal(lda.components_, load(RELEASED).components_)


def test_the_file_holds_only_json_and_plain_arrays():
    with zipfile.ZipFile(RELEASED) as bundle:
        assert json.loads(bundle.read("manifest.json"))["format"] == 1
        assert all(np.load(bundle.open(name)).dtype.kind in "iuf" for name in bundle.namelist()[1:])
