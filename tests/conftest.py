import json
import os
import signal
import uuid
from pathlib import Path
from typing import NamedTuple

import hypothesis
import pytest

from latentia import LDA, Corpus, InputError
from latentia.cli.main import main
from latentia.topics.vectors.files import DEFAULT_ENCODER, find_encoder
from tests.samples import themed_table

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for a job in the background
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of reference corpora."""
    folder = Path(os.environ.get("LATENTIA_DATA", Path(__file__).parents[2] / "shared" / "data")) / "text"
    if not folder.is_dir():
        pytest.skip("the reference corpora are absent: set LATENTIA_DATA")
    return folder


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Keep each test's sentence vectors out of the user's cache, and out of other tests'."""
    monkeypatch.setenv("LATENTIA_CACHE", str(tmp_path_factory.getbasetemp() / f"cache-{uuid.uuid4()}"))


@pytest.fixture(scope="session")
def default_encoder():
    """The name of the default encoder, once it is downloaded."""
    try:
        return find_encoder(DEFAULT_ENCODER).name.name
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def themed_corpus():
    return Corpus.from_frame(themed_table())


@pytest.fixture(scope="session")
def themed_model(themed_corpus):
    """Shared between tests, which must not change it."""
    return LDA(3, max_iter=200, random_state=0).fit(themed_corpus)


@pytest.fixture
def themed_csv(tmp_path):
    themed_table().to_csv(tmp_path / "themes.csv", index=False)
    return tmp_path / "themes.csv"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def latentia(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        return Outcome(status, *capsys.readouterr())

    return run
