"""Latentia finds the hidden structure in text and tables, and explains it."""

from typing import TYPE_CHECKING

from latentia.core.lazy import lazy_exports

__version__ = "0.2.0"
__all__ = [
    "HMM",
    "LDA",
    "BayesianNetwork",
    "Corpus",
    "Dataset",
    "DecisionTree",
    "InputError",
    "KMeans",
    "KMedians",
    "MarkovNetwork",
    "NaiveBayesMixture",
    "RegressionTree",
    "Schema",
    "load",
]

if TYPE_CHECKING:
    from latentia.cluster.estimator import KMeans, KMedians
    from latentia.core.errors import InputError
    from latentia.data.dataset import Dataset
    from latentia.data.schema import Schema
    from latentia.hmm.estimator import HMM
    from latentia.loading import load
    from latentia.mixture.estimator import NaiveBayesMixture
    from latentia.network.bayesian import BayesianNetwork
    from latentia.network.markov import MarkovNetwork
    from latentia.text.corpus import Corpus
    from latentia.topics.estimator import LDA
    from latentia.tree.estimator import DecisionTree, RegressionTree
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        HMM="hmm.estimator",
        LDA="topics.estimator",
        Corpus="text.corpus",
        Dataset="data.dataset",
        Schema="data.schema",
        DecisionTree="tree.estimator",
        RegressionTree="tree.estimator",
        InputError="core.errors",
        KMeans="cluster.estimator",
        KMedians="cluster.estimator",
        NaiveBayesMixture="mixture.estimator",
        BayesianNetwork="network.bayesian",
        MarkovNetwork="network.markov",
        load="loading",
    )
