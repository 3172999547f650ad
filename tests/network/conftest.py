import pytest

from latentia import BayesianNetwork


@pytest.fixture(scope="session")
def networks(data):
    return data.parent / "networks"


@pytest.fixture(scope="session")
def bnlearn(networks):
    return lambda name: BayesianNetwork.read(networks / "bnlearn" / f"{name}.bif.gz")
