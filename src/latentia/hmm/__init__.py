"""Hidden Markov models. Inference is four functions over a table of log-likelihoods."""

from typing import TYPE_CHECKING

from latentia.core.lazy import lazy_exports

__all__ = ["forecast", "forward_backward", "sample_paths", "viterbi"]

if TYPE_CHECKING:
    from latentia.hmm.inference.functions import forecast, forward_backward, sample_paths, viterbi
else:
    __getattr__, __dir__ = lazy_exports(__name__, **dict.fromkeys(__all__, "inference.functions"))
