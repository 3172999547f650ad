"""Decision trees: ID3, C4.5 and regression trees. Their measures of information are public, in bits."""

from typing import TYPE_CHECKING

from latentia.core.lazy import lazy_exports

__all__ = ["conditional_entropy", "entropy", "information_gain", "kl_divergence"]

if TYPE_CHECKING:
    from latentia.tree.information import conditional_entropy, entropy, information_gain, kl_divergence
else:
    __getattr__, __dir__ = lazy_exports(__name__, **dict.fromkeys(__all__, "information"))
