"""What users stored with a release opens, whole, in every later one."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from latentia import Corpus, load

FILES = Path(__file__).parent / "files"
MODELS = [path for path in sorted(FILES.glob("*.latentia")) if not path.name.startswith("corpus")]


def contents(path):
    with zipfile.ZipFile(path) as bundle:
        arrays = {name: np.load(bundle.open(name)) for name in bundle.namelist() if name.endswith(".npy")}
        return json.loads(bundle.read("manifest.json"))["model"], arrays


def assert_holds(new, old, place="model"):
    """A later release may add fields, and loses none."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{place}.{key}")
    elif isinstance(old, list) and any(isinstance(item, dict | list) for item in old):
        assert len(new) >= len(old), place
        for one, other in zip(new, old, strict=False):
            assert_holds(one, other, f"{place}[]")
    elif isinstance(old, list):
        assert new[: len(old)] == old, place
    else:
        assert new == old, place


def assert_topics_are_shared(new_fields, new_arrays, fields, arrays):
    """A topic model's own file has all that is not about documents."""
    with_chain = {"corpus", "commands", "questions", "pending", "columns"}
    if fields.get("chain_digest", "") is None:  # a checkpoint is one file, and has no partner to match
        del fields["chain_digest"]
    assert_holds(new_fields, {key: fields[key] for key in fields.keys() - with_chain})
    if "corpus" in fields:
        assert_holds(new_fields["outline"]["rules"], fields["corpus"]["rules"])
    of_passages = "guide.npy", "feature_rows.npy", "passage_features.npy", "coefficients.npy"
    for name in arrays.keys() - {"words.npy", "lengths.npy", "assignments.npy", *of_passages}:
        if not name.startswith("document_"):
            np.testing.assert_array_equal(new_arrays[name], arrays[name], name)


def assert_only_unused_columns_go(path, new_fields, fields):
    """Every column opens. The chain then keeps the cells of those that were used, and the names of all."""
    columns = fields["corpus"]["metadata"]
    assert load(path)._model.corpus.metadata.to_dict("list") == dict(columns)
    assert new_fields["columns"] == fields.get("columns", [name for name, _ in columns])
    used = "id", *fields["questions"].values(), *(fields["questions"].get("covariates") or ())
    fields["corpus"]["metadata"] = [[name, cells] for name, cells in columns if name in used]
    assert new_fields["corpus"]["metadata"] == fields["corpus"]["metadata"]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_stored_model_is_saved_again_with_every_field_and_array(path, tmp_path):
    load(path).save(tmp_path / "again.latentia")
    (fields, arrays), (new_fields, new_arrays) = contents(path), contents(tmp_path / "again.latentia")
    if (tmp_path / "again.latentia.chain").exists():
        assert_topics_are_shared(new_fields, new_arrays, fields, arrays)
        new_fields, new_arrays = contents(tmp_path / "again.latentia.chain")
        if "outline" in fields:
            fields, arrays = contents(path.with_name(f"{path.name}.chain"))
        assert_only_unused_columns_go(path, new_fields, fields)
    assert_holds(new_fields, fields)
    for name, array in arrays.items():
        np.testing.assert_array_equal(new_arrays[name], array, name)


@pytest.mark.parametrize("path", sorted(FILES.glob("checkpoint-*.latentia")), ids=lambda path: path.stem)
def test_a_stored_checkpoint_goes_on_to_its_goal(path):
    stopped = load(path)
    done = stopped.n_iter_
    assert stopped.resume().n_iter_ > done and stopped.convergence_.converged


def test_a_stored_regression_gives_its_effects_and_goes_on():
    lda = load(FILES / "lda-covariates-format-2.latentia")
    for effects in lda.effects(), lda.resume(10).effects():
        assert effects.query("term == 'theme=sea'")["estimate"].max() == pytest.approx(1, abs=0.05)


def test_a_stored_corpus_opens_with_its_text_and_rules():
    stored = Corpus.read(FILES / "corpus-format-2.latentia")
    assert (stored.n_documents, stored.n_tokens) == (30, 600)
    assert list(stored.metadata) == ["id", "year", "theme"]
