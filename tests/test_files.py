"""What users stored with a release opens, whole, in every later one."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from latentia import load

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


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_stored_model_is_saved_again_with_every_field_and_array(path, tmp_path):
    load(path).save(tmp_path / "again.latentia")
    (fields, arrays), (new_fields, new_arrays) = contents(path), contents(tmp_path / "again.latentia")
    assert_holds(new_fields, fields)
    for name, array in arrays.items():
        np.testing.assert_array_equal(new_arrays[name], array, name)
