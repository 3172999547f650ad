"""Emissions travel to a cluster's workers."""

import pytest

from latentia import HMM, NaiveBayesMixture
from tests.emissions.test_protocol import clinic


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cluster_gives_the_local_fit():
    distributed = pytest.importorskip("distributed")
    options = {"emission": {"visits": "negative-binomial"}, "covariance": "full", "n_init": 4, "random_state": 0}
    with distributed.Client(n_workers=2, threads_per_worker=1, processes=False, dashboard_address=None) as client:
        for family in NaiveBayesMixture, HMM:
            spread = family(2, **options).fit(clinic(), client=client)
            assert spread.log_likelihood_ == pytest.approx(family(2, **options).fit(clinic()).log_likelihood_, abs=1e-8)
