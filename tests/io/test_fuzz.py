"""A damaged file is read or refused, and one made to exhaust the machine is refused cheaply."""

import gzip
import io
import json
import os
import random
import re
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from latentia import LDA, Corpus, InputError, load
from latentia.core import memory
from tests.text.test_readers import OCTAVE

FILES = Path(__file__).parents[1] / "files"
ROUNDS = int(os.environ.get("LATENTIA_FUZZ", "24"))  # from 100 on, reports are written too
STRANGERS = [*"\n\r\t {},:%#'\"?\0²٣", "", "-1", "0", "0.5", "1e999", "nan", "1000000000", "9" * 18, "9" * 5000]
VALUES = [None, True, -1, 0, 1, 0.5, 10**9, 10**30, 1e308, float("nan"), "", "x", [], [[]], [None], ["x"], {}, {"x": 1}]
TEXTS = {
    "a.mat": OCTAVE,
    "docword.a.txt": "3\n4\n3\n1 1 2\n1 2 1\n3 3 1\n",
    "a.ldac": "2 0:2 1:1\n0\n1 2:1\n",
    "a.arff": "@relation r\n@attribute text string\n@attribute kind {a,'b c'}\n@attribute n numeric\n@data\n"
    "'ships sail',a,1\n% remark\n{0 \"cows graze\",1 'b c'}\n?,?,2.5,{3}\n",
    "state": "#doc source pos typeindex type topic\n#alpha : 0.5 0.25\n#beta : 0.01\n"
    "0 NA 0 0 ship 0\n0 NA 1 1 cow 1\n2 NA 0 0 ship 1\n",
}


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2 << 30)


def n_accepted(use, path, contents):
    """Use each content in turn. Nothing but InputError may be raised, and arithmetic must stay finite."""
    accepted = 0
    for change, content in contents:
        path.write_bytes(content)
        try:
            with warnings.catch_warnings(action="ignore"):
                warnings.simplefilter("error", RuntimeWarning)
                use(path)
            accepted += 1
        except InputError:
            pass
        except Exception as error:
            raise AssertionError(change) from error
    return accepted


def reworded(text, generator):
    pieces = re.findall(r"[\w.]+|\s|.", text)
    for _ in range(generator.randint(1, 2)):
        start = generator.randrange(len(pieces))
        pieces[start : start + generator.choice([0, 1, 1, 5])] = [
            generator.choice(generator.choice([STRANGERS, pieces]))
        ]
    return "".join(pieces), "".join(pieces).encode()


def flipped(content, generator):
    place, bits = generator.randrange(len(content)), 1 << generator.randrange(8)
    rest = generator.choice([content[place + 1 :]] * 4 + [b""])
    return (place, bits, len(rest)), content[:place] + bytes([content[place] ^ bits]) + rest


def read(path):
    if path.name == "state":
        assert np.isfinite(LDA.from_mallet(path).components_).all()
    else:
        corpus = Corpus.read(path)
        corpus.summary()
        assert corpus.to_matrix().sum() == corpus.n_tokens and len(corpus.metadata) == len(corpus)


@pytest.mark.parametrize("name", TEXTS)
def test_damaged_text(name, tmp_path):
    (tmp_path / "vocab.a.txt").write_text("the\nx\nSea\nold\n")
    generator = random.Random(0)
    assert (
        0
        < n_accepted(read, tmp_path / name, (reworded(TEXTS[name], generator) for _ in range(3 * ROUNDS)))
        < 3 * ROUNDS
    )


@pytest.mark.parametrize(("place", "value"), [(145, 0x08), (176, 0xFF), (167, 0x40)], ids=["flags", "type", "size"])
def test_a_damaged_binary_mat_file(place, value, tmp_path):
    """The first two crash SciPy's reader."""
    arrays = {"w": [1, 1, 2, 3], "d": [1, 1, 1, 3], "vocab": np.array(["the", "x", "Sea"], object)}
    scipy.io.savemat(file := io.BytesIO(), arrays)
    file.getbuffer()[place] = value
    assert not n_accepted(read, tmp_path / "a.mat", [(place, file.getvalue())])


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as bundle:
        for name, content in members.items():
            bundle.writestr(name, content)
    return file.getvalue()


def with_other_value(members, generator):
    holder = manifest = json.loads(members["manifest.json"])
    keys = ["model"]
    while (own := holder[keys[-1]]) and isinstance(own, dict | list) and (len(keys) == 1 or generator.random() < 0.8):
        holder = own
        keys.append(generator.choice(list(own) if isinstance(own, dict) else range(len(own))))
    holder[keys[-1]] = generator.choice(VALUES)
    return (keys, holder[keys[-1]]), zipped(members | {"manifest.json": json.dumps(manifest)})


def with_other_array(members, generator):
    name = generator.choice([name for name in members if name.endswith(".npy")])
    array = np.load(io.BytesIO(members[name]))
    change = generator.choice(["short", "flat", "narrow", "zeros", "reversed", -1, 0, 1, 99, 1e30])
    if isinstance(change, str):
        narrow = np.float16 if array.dtype.kind == "f" else f"{array.dtype.kind}1"
        with np.errstate(all="ignore"):
            others = array[1:], array.ravel(), array.astype(narrow), 0 * array, array[::-1]
        array = dict(zip(["short", "flat", "narrow", "zeros", "reversed"], others, strict=True))[change]
    elif array.size:
        with np.errstate(all="ignore"):
            array.flat[generator.randrange(array.size)] = np.array(change).astype(array.dtype)
    np.save(file := io.BytesIO(), array)
    return (name, change), zipped(members | {name: file.getvalue()})


def use_saved(path):
    family = path.name.split("-")[0].replace("checkpoint", "lda")
    if family == "corpus":
        (corpus := Corpus.read(path)).summary()
        model = LDA(2, max_iter=1, optimize_priors=False, random_state=0).fit(corpus)
    else:
        model = load(path)
    if family == "lda":
        vectors = np.ones((1, 8)) if "vectors" in path.name else None
        assert np.isfinite(model.resume(1).transform(["Sailing ships"], embeddings=vectors)).all()
    elif family in ("mixture", "hmm"):
        drawn = model.sample(3, random_state=0)[0]
        if family == "hmm" and model.covariates:  # which a sample lacks
            drawn = pd.DataFrame({"y": drawn} | dict.fromkeys(model.covariates, np.nan))
            drawn = drawn.rename(columns={"y": model.emission_table()["column"].iloc[0]})
        assert np.isfinite(model.predict_proba(drawn)).all()
    elif family != "corpus":
        getattr(model, {"clusters": "cluster_table", "tree": "node_table", "network": "marginals"}[family])()
    if ROUNDS >= 100:
        model.report(path.with_suffix(".html"))


@pytest.mark.parametrize("saved", sorted(FILES.glob("*.latentia")), ids=lambda path: path.stem)
def test_a_damaged_saved_file(saved, tmp_path):
    with zipfile.ZipFile(saved) as bundle:
        members = {name: bundle.read(name) for name in bundle.namelist()}
    generator, path = random.Random(0), tmp_path / saved.name
    for chain in FILES.glob(f"{saved.name}.chain"):
        (tmp_path / chain.name).write_bytes(chain.read_bytes())
    assert n_accepted(use_saved, path, [("none", zipped(members))])
    contents = [flipped(saved.read_bytes(), generator) for _ in range(ROUNDS // 4)]
    contents += [with_other_value(members, generator) for _ in range(ROUNDS // 2)]
    contents += [with_other_array(members, generator) for _ in range(ROUNDS // 4)]
    assert n_accepted(use_saved, path, contents) < len(contents)


SIZE = 20 << 20
HOSTILE = {
    "bomb.latentia": lambda: (zipped({"manifest.json": b" " * SIZE}, zipfile.ZIP_DEFLATED), "unpacks to far more"),
    "bomb.xlsx": lambda: (zipped({"xl/workbook.xml": b" " * SIZE}, zipfile.ZIP_DEFLATED), "500 times"),
    "bomb.txt.gz": lambda: (gzip.compress(b"\n" * (4 << 20)) * 50, "500 times"),
    "documents.txt": lambda: (b"1000000000\n2\n1\n1000000000 1 1\n", "declares 1,000,000,000 documents"),
    "words.txt": lambda: (b"1\n1000000000\n1\n1 1 1\n", "declares 1,000,000,000 words"),
    "tokens.ldac": lambda: (b"1 0:1000000000\n", "would need about 10.0 GB"),
    "nested.json": lambda: (b'{"a":' * 100_000, "nested too deeply"),
    "nested.latentia": lambda: (zipped({"manifest.json": "[" * 100_000}), "damaged"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_file_is_refused_in_little_memory(name, tmp_path):
    content, message = HOSTILE[name]()
    (tmp_path / "vocab.txt").write_text("a\nb\n")
    (tmp_path / name).write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            (load if name.endswith("latentia") else Corpus.read)(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()
