"""What `latentia.load` makes of a saved network. Networks are not scikit-learn estimators."""

from latentia.network.bayesian import BayesianNetwork
from latentia.network.markov import MarkovNetwork
from latentia.network.model import NetworkModel


def wrap(model: NetworkModel) -> BayesianNetwork | MarkovNetwork:
    """Return the class that suits a network."""
    return BayesianNetwork._of(model) if model.directed else MarkovNetwork._of(model)
