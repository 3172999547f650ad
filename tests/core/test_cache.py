"""The kernels' disk cache."""

import pickle

import numba

from latentia.core import compile as compiling


def test_a_change_to_any_source_outdates_the_cache(tmp_path, monkeypatch):
    (tmp_path / "core").mkdir()
    monkeypatch.setattr(compiling, "__file__", str(tmp_path / "core/compile.py"))
    digests = set()
    for source in "LANES = 8", "LANES = 16":  # as in a module of constants, which does not mention Numba
        (tmp_path / "state.py").write_text(source)
        digests.add(compiling._digest.__wrapped__())
    assert len(digests) == 2


def test_an_index_is_used_only_with_the_sources_that_made_it(tmp_path):
    compiling._Index(str(tmp_path), "kernel", "before").save("key", "code")
    assert compiling._Index(str(tmp_path), "kernel", "before").load("key") == "code"
    assert compiling._Index(str(tmp_path), "kernel", "after").load("key") is None


def test_an_index_that_names_a_type_which_has_moved_is_ignored(tmp_path):
    (tmp_path / "kernel.nbi").write_bytes(pickle.dumps(numba.__version__) + b"clatentia.gone\nObservations\n.")
    assert compiling._Index(str(tmp_path), "kernel", "now").load("key") is None
